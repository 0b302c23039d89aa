// Links within the page. Followed as links, they would replace the choices that the address holds.

const menu = document.querySelector("nav");

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  menu.querySelector("details").open = false;
  // A new step in the history, so that Back returns to where the reader was.
  history.pushState(null, "");
  if (link.matches(".item")) lookUp(link.textContent);
  else goTo(document.getElementById(link.hash.slice(1)));
});
addEventListener("submit", (event) => event.preventDefault());

const measureMenu = () =>
  document.documentElement.style.setProperty("--menu", `${menu.querySelector("summary").offsetHeight || menu.offsetHeight}px`);
new ResizeObserver(measureMenu).observe(menu);
