// Draws each chart from the JSON beside it, and again when its width changes.

const NARROW = 880;
// What a chart has of a sheet of A4 or Letter, in pixels, below the section's heading and its own caption.
const PAPER = { width: 660, height: 740 };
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

// Takes the form of a chart that suits a width, and makes room for it.
function fitted(figure, width) {
  const forms = dataOf(figure);
  const form = (width < NARROW && forms.narrow) || forms.wide;
  figure.querySelector(".plot").style.height = `${form.layout.height}px`;
  return form;
}

async function drawChart(figure, width) {
  const plot = figure.querySelector(".plot");
  if (!width || figure.dataset.drawn === String(width)) return;
  const { data, layout } = fitted(figure, width);
  figure.dataset.drawn = width;
  // On a touch screen, a drag must scroll the page and not zoom the chart.
  const dragmode = hasMouse ? "zoom" : false;
  await Plotly.newPlot(plot, data, { ...layout, width, dragmode }, config(figure.dataset.chart));
}

const figures = all("figure[data-chart]");
const widthOf = (figure) => figure.querySelector(".plot").clientWidth;

async function drawInTurn() {
  for (const figure of figures) {
    await drawChart(figure, widthOf(figure)).catch((error) => console.error(error));
    // The page can be read and scrolled while later charts are drawn.
    await new Promise((resume) => setTimeout(resume));
  }
  markOverflow();
  document.body.dataset.ready = "true";
}

// A chart that is too tall or too wide for a sheet is scaled down, so that it is never cut. Of its narrow form and its
// wide one, it takes whichever needs that less.
function drawForPaper(figure) {
  const least = parseFloat(figure.querySelector(".plot").style.minWidth);
  const sizes = [PAPER.width, NARROW].map((wanted) => {
    const width = Math.max(wanted, least);
    const { height } = fitted(figure, width).layout;
    return { width, height, scale: Math.min(PAPER.width / width, PAPER.height / height) };
  });
  const [{ width, height, scale }] = sizes.sort((a, b) => b.scale - a.scale);
  figure.style.setProperty("--paper-scale", scale);
  figure.style.setProperty("--paper-height", `${height * scale}px`);
  // So that it is drawn even if the screen has this very width.
  delete figure.dataset.drawn;
  drawChart(figure, width);
}

let resizing;

function drawSoon() {
  clearTimeout(resizing);
  resizing = setTimeout(drawInTurn, 150);
}

addEventListener("resize", drawSoon);
addEventListener("beforeprint", () => {
  if (!document.querySelector(".alone")) figures.forEach(drawForPaper);
});
// Firefox still has the styles for print when it says that the print is over.
addEventListener("afterprint", drawSoon);
// Every chart has its height before the page scrolls to what the address names.
figures.forEach((figure) => fitted(figure, widthOf(figure)));
setTimeout(drawInTurn);
