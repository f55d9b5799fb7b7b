// Saves a figure as a picture for a slide: one size, light, captioned, and in a font that every machine has.

const SLIDE = {
  width: 960,
  height: 540,
  padding: 20,
  ink: "#1f2431",
  paper: "#ffffff",
  // The page's own font would be measured here and then be missing from the picture. These have equal widths.
  font: "Arial, Helvetica, 'Liberation Sans', Arimo, sans-serif",
  // In one column, entries cannot run into each other whatever font draws them.
  legend: { orientation: "v", x: 1.02, y: 1, yanchor: "top" },
  legendRow: 22,
};
const PNG_SCALE = 2;
const LONGEST_CANVAS_SIDE = 32000;

async function saveFigure(node, format) {
  node.querySelector("[role=alert]")?.remove();
  try {
    const { title = "", below = "" } = node.figure.layout.meta ?? {};
    const svg = await slide(node, unescaped(title), unescaped(below));
    const file = format === "png" ? await rasterised(svg) : new Blob([svg], { type: "image/svg+xml" });
    const words = unescaped(title).match(/[\p{L}\p{N}]+(\.\d+)?/gu) ?? [node.dataset.figure];
    const download = `${[...words.join("-")].slice(0, 80).join("")}.${format}`;
    const href = URL.createObjectURL(file);
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } catch (error) {
    const textContent = `The picture could not be saved: ${error.message ?? error}`;
    const notice = Object.assign(document.createElement("div"), { role: "alert", className: "ap-notice", textContent });
    notice.style.cssText = `position: absolute; inset: auto 0 0; --tint: #e5484d; background: ${node.layout.paper_bgcolor}`;
    notice.onclick = () => notice.remove();
    node.querySelector(".svg-container").append(notice);
  }
}

function unescaped(text) {
  return new DOMParser().parseFromString(text, "text/html").body.textContent;
}

// The figure with the visitor's zoom and without the layers that they hid, in the slide's colours and font.
function slideFigure(node) {
  const { data, layout } = changed(node.figure, node.figure.saved ?? {});
  const colours = new Map([[layout.font.color, SLIDE.ink], [layout.paper_bgcolor, SLIDE.paper]]);
  const shown = data.map((trace, k) => ({ ...trace, visible: (node.data[k].visible ?? true) === true }));
  const changes = { font: { family: SLIDE.font }, legend: SLIDE.legend };
  for (const axis of ["xaxis", "yaxis"]) {
    const { range, fixedrange } = node.layout[axis];
    if (!fixedrange) changes[axis] = { range, autorange: false };
  }
  const recoloured = (key, value) => (/color$/.test(key) && colours.get(value)) || value;
  return JSON.parse(JSON.stringify({ data: shown, layout: changed(layout, changes) }, recoloured));
}

async function slide(node, title, below) {
  const { padding, ink, paper, font } = SLIDE;
  const figure = slideFigure(node);
  const width = SLIDE.width - 2 * padding;
  const lines = [...wrapped(title, 20, "bold", width), ...wrapped(below, 14, "normal", width)];
  let top = padding / 2;
  for (const line of lines) {
    top += 1.35 * line.size;
    line.y = top;
  }
  top = Math.ceil(top) + padding / 2;
  const legendHeight = figure.layout.showlegend ? SLIDE.legendRow * figure.data.length + 100 : 0;
  const height = Math.max(SLIDE.height - top - padding / 2, figure.layout.height ?? 0, legendHeight);

  const chart = await Plotly.toImage(figure, { format: "svg", width, height, imageDataOnly: true });
  const svg = new DOMParser().parseFromString(chart, "image/svg+xml").documentElement;
  if (svg.querySelector("parsererror")) throw new Error("a label holds a character that SVG does not allow.");
  const element = (name, attributes, textContent) => {
    const made = Object.assign(document.createElementNS(svg.namespaceURI, name), { textContent });
    for (const key in attributes) made.setAttribute(key, attributes[key]);
    return made;
  };
  const size = { width: SLIDE.width, height: top + height + padding / 2 };
  const whole = element("svg", { ...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": font, fill: ink });
  const body = element("g", { transform: `translate(${padding} ${top})` });
  body.append(...svg.childNodes);
  const caption = lines.map(({ text, size, weight, y }) => element("text", { x: padding, y, "font-size": size, "font-weight": weight }, text));
  whole.append(element("rect", { ...size, fill: paper }), body, ...caption);
  return new XMLSerializer().serializeToString(whole);
}

function wrapped(text, size, weight, width) {
  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `${weight} ${size}px ${SLIDE.font}` });
  const lines = [];
  for (const word of text.match(/\S{1,40}\s*/gu) ?? []) {
    if (lines.length && ruler.measureText(lines.at(-1).text + word).width <= width) lines.at(-1).text += word;
    else lines.push({ text: word, size, weight });
  }
  return lines;
}

async function rasterised(svg) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const scale = Math.min(PNG_SCALE, LONGEST_CANVAS_SIDE / image.height);
  const canvas = Object.assign(document.createElement("canvas"), { width: scale * image.width, height: scale * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  const file = await new Promise((resolve) => canvas.toBlob(resolve));
  if (!file) throw new Error("it is too large for a PNG. Try SVG.");
  return file;
}
