// Moving about the page: links, Back and Forward, the menu, and keeping the focus in view.

const menu = document.querySelector("nav");
const phoneMenu = menu.querySelector("details");
const controlsOf = (part) => all("h2, a, button, input, select", part);

// Each step of the history knows how far the page was scrolled, and which control had the focus.
function rememberPosition(focused = document.activeElement) {
  const section = focused?.closest("section");
  const focus = section && [section.id, controlsOf(section).indexOf(focused)];
  record("replaceState", { top: scrollY, focus });
}

function goToPlace() {
  const section = document.getElementById(address.place);
  if (!section) return scrollTo(0, 0);
  section.scrollIntoView();
  section.querySelector("h2")?.focus({ preventScroll: true });
}

function showAddress() {
  address = parsed(location.hash);
  redraw();
  if (!history.state) return goToPlace();
  const { top, focus } = history.state;
  const section = focus && document.getElementById(focus[0]);
  if (section) controlsOf(section)[focus[1]]?.focus({ preventScroll: true });
  scrollTo(0, top);
}

// A link's choices replace those of the section that it leads to. Other sections keep theirs.
function followLink(link) {
  const { place, choices } = parsed(link.hash);
  rememberPosition(link);
  if (String(choices)) choicesIn(place).forEach(([name]) => address.choices.delete(name));
  choices.forEach((value, name) => address.choices.set(name, value));
  address.place = place;
  record("pushState", null, written(address));
  redraw();
  goToPlace();
}

// A browser counts a control as in view even when the menu, or a list's buttons, lie over it.
function uncover(control) {
  if (control.matches("h2") || !control.matches(":focus-visible")) return;
  const pager = control.closest(".pager") ? null : control.closest(".pages")?.querySelector(".pager");
  const covered = menuHeight() + (pager?.offsetHeight ?? 0);
  const { top } = control.getBoundingClientRect();
  if (top < covered) scrollBy(0, top - covered - 8);
}

const menuHeight = () => menu.querySelector("summary").offsetHeight || menu.offsetHeight;
const measureMenu = () => document.documentElement.style.setProperty("--menu", `${menuHeight()}px`);

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link || !menu.contains(event.target)) phoneMenu.open = false;
  // With one of these keys, the browser opens the link in another tab or window.
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  followLink(link);
});
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !phoneMenu.open) return;
  phoneMenu.open = false;
  phoneMenu.querySelector("summary").focus();
});
addEventListener("focusin", ({ target }) => {
  if (menu.contains(target)) return;
  phoneMenu.open = false;
  uncover(target);
});
// The history has no position for a step that was left by Back, so one is kept whenever scrolling pauses.
let scrolling;
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(rememberPosition, 200);
});
addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", showAddress);

history.scrollRestoration = "manual";
new ResizeObserver(measureMenu).observe(menu);
measureMenu();
showAddress();
