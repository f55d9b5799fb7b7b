// The picture viewer's zoom and keys. It only moves the window through which Python's drawing is seen.

const MOST_ZOOM = 40;

class Stage {
  constructor(panel) {
    this.panel = panel;
    const listen = (target, type, handle) => target.addEventListener(type, (event) => this.node && handle(event), { signal: panel.open.signal, passive: false });
    listen(panel.root, "aplens-drawn", () => this.apply());
    listen(panel.root, "click", ({ target }) => this.act(target.closest("[data-key]")?.dataset.key));
    listen(panel.root, "wheel", (event) => this.onWheel(event));
    listen(panel.root, "dblclick", (event) => this.node.contains(event.target) && this.zoomBy(2, event));
    listen(panel.root, "pointerdown", (event) => this.onPointerDown(event));
    listen(window, "keydown", (event) => this.onKey(event));
  }

  get node() {
    return this.panel.root.querySelector(".ap-stage:has(.ap-canvas)");
  }

  // The whole picture is shown again whenever it is another one.
  apply() {
    const picture = this.node.querySelector(".ap-picture");
    const { width, height } = picture.querySelector(".ap-canvas");
    const [wide, high] = [width.baseVal.value, height.baseVal.value];
    if (picture.ariaLabel !== this.name) Object.assign(this, { name: picture.ariaLabel, zoom: 1, x: wide / 2, y: high / 2 });
    const { clientWidth, clientHeight } = this.node;
    this.unit = Math.max(wide / clientWidth, high / clientHeight) / this.zoom;
    const [across, down] = [clientWidth * this.unit, clientHeight * this.unit];
    const within = (centre, seen, whole) => (seen >= whole ? whole / 2 : Math.min(Math.max(centre, seen / 2), whole - seen / 2));
    [this.x, this.y] = [within(this.x, across, wide), within(this.y, down, high)];
    for (const svg of this.node.querySelectorAll("svg")) svg.setAttribute("viewBox", [this.x - across / 2, this.y - down / 2, across, down].join(" "));
    this.node.style.setProperty("--unit", this.unit);
    this.node.classList.toggle("zoomed", this.zoom > 1);
  }

  // The point under the pointer stays where it is.
  zoomBy(factor, pointer) {
    const zoom = Math.min(Math.max(this.zoom * factor, 1), MOST_ZOOM);
    if (pointer) {
      const { left, top, width, height } = this.node.getBoundingClientRect();
      const share = this.unit * (1 - this.zoom / zoom);
      this.x += (pointer.clientX - left - width / 2) * share;
      this.y += (pointer.clientY - top - height / 2) * share;
    }
    this.zoom = zoom;
    this.apply();
  }

  act(key) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 }[key];
    const rank = this.panel.values.rank + step;
    if (rank >= 0 && rank <= +this.panel.root.querySelector("[data-name=rank]").max) this.panel.set({ rank });
    if (factor !== undefined) this.zoomBy(factor);
    return step !== undefined || factor !== undefined;
  }

  // Fields and sliders keep their own keys, and the browser its shortcuts.
  onKey(event) {
    const isTaken = event.target.closest("input:not([type=checkbox]), textarea, [role=listbox], [role=radio]");
    if (isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
    const pan = event.shiftKey && { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (pan) this.pan(...pan.map((direction) => 60 * direction));
    if (pan || this.act(event.key)) event.preventDefault();
  }

  // On a whole picture, the wheel must still be able to scroll the page down.
  onWheel(event) {
    if (!this.node.contains(event.target) || (this.zoom === 1 && event.deltaY > 0)) return;
    event.preventDefault();
    this.zoomBy(2 ** (-Math.max(-120, Math.min(event.deltaY, 120)) / 240), event);
  }

  onPointerDown(down) {
    if (!this.node.contains(down.target)) return;
    document.activeElement.blur(); // so that the arrow keys come here
    const held = new AbortController();
    let last = down;
    window.addEventListener("pointermove", (event) => (this.pan(event.clientX - last.clientX, event.clientY - last.clientY), (last = event)), held);
    for (const type of ["pointerup", "pointercancel", "blur"]) window.addEventListener(type, () => held.abort(), held);
  }

  pan(right, down) {
    this.x -= right * this.unit;
    this.y -= down * this.unit;
    this.apply();
  }
}
