// What the page's scripts share. Text enters the page only as text nodes.

const decimals = (digits) =>
  new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }).format;
const [whole, tenths, hundredths, thousandths] = [0, 1, 2, 3].map(decimals);
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const dataOf = (card) => JSON.parse(card.querySelector("script").textContent);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function button(words, act) {
  return Object.assign(element("button", "", words), { type: "button", onclick: act });
}

// The mark between two names is text, so that they stay apart when they are copied.
function itemLinks(items, mark) {
  const link = ([caption, code]) =>
    Object.assign(element("a", "item", element("bdi", "", caption)), { href: "#lookup-1", title: code });
  return items.flatMap((item, at) => (at ? [mark, link(item)] : [link(item)]));
}

// Choices are kept after the # of the address, so that they outlast a reload and can be bookmarked.
const kept = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

function keep(section, values) {
  for (const [name, value] of Object.entries(values)) {
    if (value) kept.set(`${section.id}.${name}`, value);
    else kept.delete(`${section.id}.${name}`);
  }
  if (!String(kept) && !location.hash.includes("=")) return;
  try {
    history.replaceState(null, "", `#${kept}`);
  } catch {
    // A mail program's preview may have no address to keep them in.
  }
}

const recalled = (section, name) => kept.get(`${section.id}.${name}`) ?? "";

function goTo(section) {
  section.scrollIntoView();
  section.querySelector("h2").focus({ preventScroll: true });
}

function markOverflow() {
  for (const box of document.querySelectorAll(".scroll")) {
    box.classList.toggle("overflowing", box.scrollWidth > box.clientWidth + 1);
  }
}
