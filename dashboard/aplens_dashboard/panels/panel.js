// A panel holds values, asks Python for the frame that goes with them, and swaps it in.

const REPORT_AFTER_MS = 300;
const PLAY_STEP_MS = 550;

function loadPlotly() {
  window.aplensPlotly ??= new Promise((resolve) => {
    document.head.append(Object.assign(document.createElement("script"), { src: "/aplens/plotly.min.js", onload: resolve }));
  });
  return window.aplensPlotly;
}

class Panel {
  constructor(root) {
    Object.assign(this, { root, values: {}, sent: 0, unreported: false });
    root.addEventListener("input", (event) => this.onInput(event));
    root.addEventListener("focusout", ({ target }) => target.isEdited && this.onTyped(target));
    root.addEventListener("click", (event) => this.onClick(event));
    root.addEventListener("keydown", (event) => this.onKey(event));
    root.addEventListener("pointerdown", (event) => this.onPointerDown(event));
    // The style sheet gives the text colour a transition, so that a change of theme is heard here.
    root.addEventListener("transitionend", (event) => event.target === root && this.paint());
    // A report that followed a click elsewhere would interrupt that click's run, and lose it.
    this.open = new AbortController();
    const reportFirst = ({ target }) => this.unreported && !root.contains(target) && this.report();
    for (const type of ["pointerdown", "focusin"]) window.addEventListener(type, reportFirst, { capture: true, signal: this.open.signal });
    this.resizing = new ResizeObserver(() => root.clientWidth !== this.width && this.paint());
    this.resizing.observe(root);
    new Stage(this);
  }

  all(selector) {
    return [...this.root.querySelectorAll(selector)];
  }

  receive({ data, setStateValue }) {
    if (data.token !== this.token) this.sent = 0; // a new session has seen no report
    Object.assign(this, { token: data.token, setStateValue });
    const isNew = data.layout !== this.layout;
    if (isNew) {
      this.purge();
      this.root.innerHTML = this.layout = data.layout;
    }
    // A rerun that began before the last move carries old values, and must not pull the slider back.
    if (this.unreported || data.seen < this.sent) return this.ask();
    this.values = data.values;
    this.syncInputs();
    if (isNew || data.frame !== this.frame || !this.all("[data-figure]").every((node) => node.data)) this.paint(data.frame);
  }

  set(changes) {
    this.clearRefusals();
    Object.assign(this.values, changes);
    this.unreported = true;
    this.syncInputs();
    this.ask();
    this.reportSoon();
  }

  clearRefusals() {
    for (const node of this.all(".ap-refused")) node.remove();
  }

  syncInputs() {
    for (const input of this.all("[data-name]")) {
      const value = this.values[input.dataset.name];
      if (input.type === "checkbox") input.checked = value;
      else if (input.value !== String(value)) input.value = value;
    }
  }

  // One request at a time; moves made meanwhile fold into the next.
  async ask() {
    this.stale = true;
    if (this.asking) return;
    this.asking = true;
    try {
      while (this.stale) {
        this.stale = false;
        const response = await fetch(`/aplens/frame/${this.token}`, { method: "POST", body: JSON.stringify(this.values) }).catch(() => null);
        if (response?.ok) await this.paint(await response.text());
      }
    } finally {
      this.asking = false;
    }
  }

  async paint(frame = this.frame) {
    this.frame = frame;
    if (this.all("[data-figure]").length) await loadPlotly();
    this.width = this.root.clientWidth;
    if (!this.frame || !this.width) return;
    const themed = this.frame
      .replaceAll('"#1f2431"', JSON.stringify(getComputedStyle(this.root).color))
      .replaceAll('"#fffffe"', JSON.stringify(getComputedStyle(document.querySelector(".stApp")).backgroundColor));
    const { figures, slots, spoken } = JSON.parse(themed);
    for (const node of this.all("[data-slot]")) this.fill(node, slots[node.dataset.slot] ?? "");
    for (const node of this.all("[data-spoken]")) node.textContent = spoken[node.dataset.spoken] ?? "";
    for (const box of this.all("[data-typed]")) if (!box.isEdited) box.value = spoken[box.dataset.typed] ?? "";
    for (const node of this.all("[type=range]")) node.ariaValueText = spoken[node.dataset.name] ?? null;
    for (const node of this.all("[data-figure]")) {
      if (!figures[node.dataset.figure] || !node.isConnected) continue;
      const isNew = !node.data;
      const drawn = (this.drawing = drawFigure(node, figures[node.dataset.figure]));
      if (isNew && "pick" in node.dataset) node.on("plotly_click", ({ points }) => this.report(points[0].customdata?.[0]));
      await drawn;
    }
    this.root.dispatchEvent(new CustomEvent("aplens-drawn", { bubbles: true }));
  }

  fill(node, markup) {
    if (node.markup === markup) return;
    const focused = [...node.querySelectorAll("button")].indexOf(document.activeElement);
    node.innerHTML = node.markup = markup;
    node.querySelectorAll("button")[focused]?.focus();
  }

  reportSoon() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => (this.held || this.playing ? this.reportSoon() : this.report()), REPORT_AFTER_MS);
  }

  report(picked) {
    clearTimeout(this.timer);
    this.unreported = false;
    this.sent = Math.max(Date.now(), this.sent + 1);
    this.setStateValue("report", { number: this.sent, values: { ...this.values }, picked });
  }

  onInput({ target, inputType }) {
    const { name, typed } = target.dataset;
    if (typed) target.isEdited = true;
    else if (name) this.set({ [name]: target.type === "checkbox" ? target.checked : target.type === "range" ? +target.value : target.value });
    else if (!inputType || inputType === "insertReplacementText") this.search(target, false); // chosen from the list
  }

  // As people write a number: 0.25, 0,25, 25% or −1.5. Anything else leaves the value as it was.
  onTyped(box) {
    const text = box.value.replace(/\s/g, "").replace(",", ".").replace("−", "-");
    const number = text ? Number(text.replace(/%$/, "e-2")) : NaN;
    box.isEdited = false;
    this.clearRefusals();
    const { min, max } = this.root.querySelector(`[data-name=${box.dataset.typed}]`);
    if (number >= +min && number <= +max) return this.set({ [box.dataset.typed]: number });
    const textContent = `“${box.value.slice(0, 40)}” is not a number from ${min} to ${max}, so nothing has changed.`;
    box.closest(".ap-slider").append(Object.assign(document.createElement("div"), { role: "alert", className: "ap-refused", textContent }));
    this.paint();
  }

  search(input, loosely) {
    if (!input.dataset.search || !input.value) return;
    const options = [...input.list.options].map((option) => option.value);
    let found = options.indexOf(input.value);
    if (found < 0 && loosely) found = options.findIndex((option) => option.toLowerCase().includes(input.value.toLowerCase()));
    if (found < 0) return;
    input.value = "";
    this.set({ [input.dataset.search]: found });
  }

  onClick({ target }) {
    const button = target.closest("button");
    if (button?.dataset.set) this.set(JSON.parse(button.dataset.set));
    if (button?.dataset.play) this.togglePlay(button);
    if (button?.dataset.copy) this.copy(button);
    const choice = target.closest("[data-choice]");
    if (!choice || !getSelection().isCollapsed) return;
    choice.querySelector("button")?.focus();
    this.report(JSON.parse(choice.dataset.choice));
  }

  // A browser can refuse its clipboard. The text is then shown, selected, to be copied by hand.
  async copy(button) {
    const { copy: text } = button.dataset;
    const status = button.parentElement.querySelector("[role=status]");
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = `Copied as ${button.textContent}.`;
    } catch {
      const box = Object.assign(document.createElement("textarea"), { value: text, readOnly: true, rows: 6, ariaLabel: button.textContent });
      status.replaceChildren("The browser does not let aplens copy. Copy it from here:", box);
      box.select();
    }
  }

  // Tab passes a table's rows in one step, and the arrows move among them.
  onKey(event) {
    if (event.key === "Enter") this.search(event.target, true);
    if (event.key === "Enter" && event.target.isEdited) this.onTyped(event.target);
    const row = event.target.closest("tr[data-choice]");
    const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.querySelector("button").focus();
  }

  togglePlay(button) {
    const name = button.dataset.play;
    const { min, max } = this.root.querySelector(`[data-name=${name}]`);
    const step = () => (this.values[name] < +max ? this.set({ [name]: this.values[name] + 1 }) : this.togglePlay(button));
    this.playing = this.playing ? clearInterval(this.playing) : setInterval(step, PLAY_STEP_MS);
    button.textContent = this.playing ? "Pause" : "Play";
    if (this.playing && this.values[name] >= +max) this.set({ [name]: +min });
  }

  onPointerDown(down) {
    const node = down.target.closest(".modebar, .legend") ? null : down.target.closest("[data-drag]");
    const move = ({ clientX, clientY }) => {
      if (!node?.data) return;
      const { left, top } = node.getBoundingClientRect();
      const { xaxis, yaxis } = node._fullLayout;
      const [x, y] = node.dataset.drag.split(" ");
      this.set({ [x]: xaxis.p2d(clientX - left - xaxis._offset), ...(y && { [y]: yaxis.p2d(clientY - top - yaxis._offset) }) });
    };
    const held = (this.held = new AbortController());
    const release = () => (held.abort(), (this.held = null), this.unreported && !this.playing && this.report());
    window.addEventListener("pointermove", move, held);
    for (const type of ["pointerup", "pointercancel", "blur"]) window.addEventListener(type, release, held);
    move(down);
  }

  purge() {
    const nodes = this.all("[data-figure]");
    // Plotly throws if a chart is purged while it is still being drawn.
    Promise.allSettled([this.drawing]).then(() => nodes.forEach((node) => window.Plotly?.purge(node)));
  }

  close() {
    if (this.root.isConnected) return;
    clearTimeout(this.timer);
    clearInterval(this.playing);
    this.resizing.disconnect();
    this.open.abort();
    this.purge();
  }
}

export default function (component) {
  const root = component.parentElement.querySelector(".ap-panel");
  root.panel ??= new Panel(root);
  root.panel.receive(component);
  return () => setTimeout(() => root.panel.close());
}
