// Draws one figure. Python has built it and computed every number in it. Needs pick.js and save.js.

// The toolbar has a strip of its own below the chart, so it covers nothing at any width.
const TOOLBAR_HEIGHT = 24;

function saveButton(format) {
  const glyph = `<text x="0" y="15" font-size="13" font-weight="700" font-family="sans-serif" fill="#8a909e">${format.toUpperCase()}</text>`;
  return {
    name: `Download as ${format.toUpperCase()}`,
    icon: { svg: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 31 20" class="ap-save">${glyph}</svg>` },
    click: (node) => saveFigure(node, format),
  };
}

const CONFIG = {
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
  modeBarButtons: [["resetScale2d", saveButton("png"), saveButton("svg")]],
};

// A copy with the changes of `style.when_narrow` or `style.when_saved`.
function changed(original, changes) {
  if (changes?.constructor !== Object) return changes;
  const copy = Array.isArray(original) ? [...original] : { ...original };
  for (const key in changes) copy[key] = changed(copy[key], changes[key]);
  return copy;
}

function drawFigure(node, figure) {
  const isNew = !node.data;
  const { data, layout } = node.clientWidth < figure.narrow?.below ? changed(figure, figure.narrow) : figure;
  if (figure.narrow?.layout?.height) node.style.height = `${layout.height}px`;
  node.figure = figure;
  const size = { width: node.clientWidth, height: node.clientHeight - TOOLBAR_HEIGHT };
  const drawn = Plotly.react(node, data, { ...layout, ...size }, CONFIG);
  const toolbar = node.querySelector(".modebar-container");
  toolbar.style.top = "100%";
  // Older Plotly makes them links without an address, which no key reaches.
  for (const link of toolbar.querySelectorAll("a.modebar-btn:not([role])"))
    Object.assign(link, { role: "button", tabIndex: 0, ariaLabel: link.dataset.title, onkeydown: ({ key }) => void (key === "Enter" && link.click()) });
  if (isNew) pickDrops(node);
  if (isNew && "pick" in node.dataset) pickByKeys(node);
  return drawn;
}
