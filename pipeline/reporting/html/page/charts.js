// Draws each chart from the JSON beside it, and again when its width changes.
(() => {
  "use strict";

  const NARROW = 880;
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

  async function draw(figure) {
    const plot = figure.querySelector(".plot");
    const width = plot.clientWidth;
    if (!width || figure.dataset.drawn === String(width)) return;
    const forms = JSON.parse(figure.querySelector("script").textContent);
    const { data, layout } = (width < NARROW && forms.narrow) || forms.wide;
    plot.style.height = `${layout.height}px`;
    // On a touch screen, a drag must scroll the page and not zoom the chart.
    const dragmode = hasMouse ? "zoom" : false;
    await Plotly.newPlot(plot, data, { ...layout, width, dragmode }, config(figure.dataset.chart));
    figure.dataset.drawn = width;
  }

  const figures = [...document.querySelectorAll("figure[data-chart]")];

  async function drawInTurn() {
    for (const figure of figures) {
      await draw(figure).catch((error) => console.error(error));
      // The page can be read and scrolled while later charts are drawn.
      await new Promise((resume) => setTimeout(resume));
    }
    for (const box of document.querySelectorAll(".scroll")) {
      box.classList.toggle("overflowing", box.scrollWidth > box.clientWidth + 1);
    }
    document.body.dataset.ready = "true";
  }

  let resizing;
  addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(drawInTurn, 150);
  });
  drawInTurn();
})();
