// Draws each chart from the JSON beside it, and again when its width changes.

const NARROW = 880;
// What a chart has of a sheet of A4 or Letter, in pixels.
const PAPER = 660;
const hasMouse = matchMedia("(hover: hover)").matches;
// Buttons are listed, not removed, as plotly's own set has one that uploads the chart's data.
const config = (name) => ({
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
  displayModeBar: hasMouse ? "hover" : false,
  modeBarButtons: [["toImage", "resetScale2d"]],
  toImageButtonOptions: { filename: name, scale: 2 },
});

async function drawChart(figure, width) {
  const plot = figure.querySelector(".plot");
  if (!width || figure.dataset.drawn === String(width)) return;
  const forms = dataOf(figure);
  const { data, layout } = (width < NARROW && forms.narrow) || forms.wide;
  plot.style.height = `${layout.height}px`;
  figure.dataset.drawn = width;
  // On a touch screen, a drag must scroll the page and not zoom the chart.
  const dragmode = hasMouse ? "zoom" : false;
  await Plotly.newPlot(plot, data, { ...layout, width, dragmode }, config(figure.dataset.chart));
}

const figures = [...document.querySelectorAll("figure[data-chart]")];

async function drawInTurn() {
  for (const figure of figures) {
    await drawChart(figure, figure.querySelector(".plot").clientWidth).catch((error) => console.error(error));
    // The page can be read and scrolled while later charts are drawn.
    await new Promise((resume) => setTimeout(resume));
  }
  markOverflow();
  document.body.dataset.ready = "true";
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(drawInTurn, 150);
});
addEventListener("beforeprint", () => {
  if (!document.querySelector(".alone")) figures.forEach((figure) => drawChart(figure, PAPER));
});
addEventListener("afterprint", drawInTurn);
drawInTurn();
