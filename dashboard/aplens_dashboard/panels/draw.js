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

const pointsOf = ({ x, y, customdata }) => ({ x, y, customdata });

// All of a chart but its points and its caption; or null if its axes or shapes depend on its points.
function lookOf(data, layout) {
  const isFixed = layout.xaxis?.range && layout.yaxis?.range && data.every(({ type }) => type === "scatter");
  return isFixed ? JSON.stringify([data.map((trace) => ({ ...trace, ...pointsOf({ x: !trace.x.length }) })), { ...layout, meta: null }]) : null;
}

function drawFigure(node, figure) {
  // A move that is under way would land on top of whatever was drawn meanwhile.
  if (node.moving) return node.moving.then(() => node.isConnected && drawFigure(node, figure));
  const { data, layout } = node.clientWidth < figure.narrow?.below ? changed(figure, figure.narrow) : figure;
  if (figure.narrow?.layout?.height) node.style.height = `${layout.height}px`;
  const sized = { ...layout, width: node.clientWidth, height: node.clientHeight - TOOLBAR_HEIGHT };
  const look = lookOf(data, sized);
  const onlyPointsMove = node.data && look && look === node.look;
  Object.assign(node, { figure, look });
  return onlyPointsMove ? movePoints(node, data) : redraw(node, data, sized);
}

// This skips the axes and the legend, which take three quarters of a redraw.
function movePoints(node, data) {
  const atOnce = { transition: { duration: 0 }, frame: { duration: 0, redraw: false } };
  return (node.moving = Plotly.animate(node, { data: data.map(pointsOf) }, atOnce).finally(() => (node.moving = null)));
}

function redraw(node, data, layout) {
  const isNew = !node.data;
  const drawn = Plotly.react(node, data, layout, CONFIG);
  const toolbar = node.querySelector(".modebar-container");
  toolbar.style.top = "100%";
  // Older Plotly makes them links without an address, which no key reaches.
  for (const link of toolbar.querySelectorAll("a.modebar-btn:not([role])"))
    Object.assign(link, { role: "button", tabIndex: 0, ariaLabel: link.dataset.title, onkeydown: ({ key }) => void (key === "Enter" && link.click()) });
  if (isNew) pickDrops(node);
  if (isNew && "pick" in node.dataset) pickByKeys(node);
  return drawn;
}
