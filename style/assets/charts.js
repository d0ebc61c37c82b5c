// Hands each figure that the server built to plotly.js, in the page's current colours.

/** @param {HTMLElement} element */
function draw(element) {
  const { data, layout } = JSON.parse(element.dataset.figure ?? "{}");
  const style = getComputedStyle(element);
  /** @param {string} name */
  const colour = (name) => style.getPropertyValue(name).trim();
  const axis = { gridcolor: colour("--line"), zerolinecolor: colour("--line-strong") };
  const themed = {
    ...layout,
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: style.fontFamily, size: 12, color: colour("--muted") },
    hoverlabel: { bgcolor: colour("--surface"), bordercolor: colour("--line-strong"), font: { color: colour("--ink") } },
    xaxis: { ...layout.xaxis, ...axis },
    yaxis: { ...layout.yaxis, ...axis },
  };
  Plotly.react(element, data, themed, { displayModeBar: false, responsive: true });
}

function drawAll() {
  for (const element of document.querySelectorAll("[data-figure]")) {
    if (element instanceof HTMLElement) draw(element);
  }
}

drawAll();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
