// Which of a figure's points the pointer or the keyboard means.

const MARKER_RADIUS = 3;
const DROP_HEAD_START = 2;
const HOVER_DELAY_MS = 80; // Plotly draws a label up to 50 ms after it is asked to
const PAGE_STEP = 10;

// Plotly picks the nearest point, which beside a vertical drop is often the point after it.
function pickDrops(node) {
  node.on("plotly_beforehover", (event) => {
    const point = dropAt(node, event);
    if (point) Plotly.Fx.hover(node, [point]);
    return !point;
  });
}

// The point that a drop falls to, if the pointer is nearer to that drop than to any point.
function dropAt(node, { clientX, clientY }) {
  const { xaxis, yaxis, hoverdistance } = node._fullLayout;
  const { left, top } = node.getBoundingClientRect();
  const right = (x) => left + xaxis._offset + xaxis.d2p(x) - clientX;
  const below = (y) => top + yaxis._offset + yaxis.d2p(y) - clientY;
  let drop = { distance: Infinity };
  let nearestPoint = hoverdistance;
  node.data.forEach(({ x, y, meta, visible = true }, curveNumber) => {
    if (!meta?.drops || visible !== true) return;
    for (let k = 0; k < x.length; k++) {
      const distance = Math.abs(right(x[k]));
      nearestPoint = Math.min(nearestPoint, Math.hypot(distance, below(y[k])));
      const isBeside = x[k] === x[k - 1] && below(y[k - 1]) < -MARKER_RADIUS && below(y[k]) >= -MARKER_RADIUS;
      if (isBeside && distance < drop.distance) drop = { distance, curveNumber, pointNumber: k };
    }
  });
  return drop.distance < nearestPoint + DROP_HEAD_START ? drop : null;
}

// What a click can report, in reading order. `across` is how many stand in a row.
function clickablePoints(node) {
  return node.data.flatMap(({ type, customdata: all, meta, visible = true }, curveNumber) => {
    if (!all || visible !== true) return [];
    if (type !== "heatmap") return all.map((customdata, k) => ({ curveNumber, pointNumber: k, customdata, across: meta?.across ?? 1 }));
    return all.flatMap((row, r) => row.map((customdata, c) => ({ curveNumber, xval: c, yval: r, customdata, across: row.length })));
  });
}

function pickByKeys(node) {
  let at = -1;
  const label = "Chart. The arrow keys move over its points, and Enter opens one.";
  Object.assign(node, { tabIndex: 0, role: "application", ariaLabel: node.ariaLabel ?? label });
  node.onblur = () => node.data && Plotly.Fx.unhover(node);
  node.onkeydown = (event) => {
    if (event.target !== node || event.altKey || event.ctrlKey || event.metaKey) return;
    const points = clickablePoints(node);
    const across = points[at]?.across ?? 1;
    const step = {
      ArrowRight: 1, ArrowLeft: -1, ArrowDown: across, ArrowUp: -across,
      PageDown: PAGE_STEP * across, PageUp: -PAGE_STEP * across, End: Infinity, Home: -Infinity,
    }[event.key];
    if (step && points.length) {
      at = Math.max(0, Math.min(at + step, points.length - 1));
      Plotly.Fx.hover(node, [points[at]]);
      setTimeout(() => node.querySelector(".hovertext")?.scrollIntoView({ block: "nearest" }), HOVER_DELAY_MS);
    } else if (event.key === "Enter" && points[at]) node.emit("plotly_click", { points: [points[at]], event });
    else return;
    event.preventDefault();
  };
}
