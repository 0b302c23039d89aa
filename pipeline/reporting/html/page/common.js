// What the page's scripts share. Text enters the page only as text nodes.

const decimals = (digits) =>
  new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }).format;
const [whole, tenths, hundredths, thousandths] = [0, 1, 2, 3].map(decimals);
const percent = (share) => (share < 1 && share > 0.999 ? ">99.9%" : `${tenths(100 * share)}%`);
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const collate = new Intl.Collator("en", { numeric: true }).compare;
const dataOf = (card) => JSON.parse(card.querySelector("script").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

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
    Object.assign(element("a", "item", element("bdi", "", caption)), { href: itemAddress(caption), title: code });
  return items.flatMap((item, at) => (at ? [mark, link(item)] : [link(item)]));
}

const ruleLinks = (left, right) => [...itemLinks(left, " + "), " → ", ...itemLinks(right, " + ")];

function markOverflow() {
  const boxes = all(".scroll");
  const overflows = boxes.map((box) => box.scrollWidth > box.clientWidth + 1);
  boxes.forEach((box, at) => box.classList.toggle("overflowing", overflows[at]));
}
