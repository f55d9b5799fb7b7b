// Draws one figure. Python has built it and computed every number in it.

function saveButton(format) {
  const glyph = `<text x="0" y="15" font-size="13" font-weight="700" font-family="sans-serif" fill="#8a909e">${format.toUpperCase()}</text>`;
  return {
    name: `Download as ${format.toUpperCase()}`,
    icon: { svg: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 31 20" class="ap-save">${glyph}</svg>` },
    click: (node) =>
      Plotly.downloadImage(node, { format, scale: 2, filename: node.dataset.figure, width: node.clientWidth, height: node.clientHeight }),
  };
}

const CONFIG = {
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
  modeBarButtons: [["resetScale2d", saveButton("png"), saveButton("svg")]],
};

function drawFigure(node, figure) {
  const size = { width: node.clientWidth, height: node.clientHeight };
  return Plotly.react(node, figure.data, { ...figure.layout, ...size }, CONFIG);
}
