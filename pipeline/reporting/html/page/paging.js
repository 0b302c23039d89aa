// Pages and sortable headings, for every table and list. `prefix` sets a list's choices apart from its neighbours'.

// `drawRows` shows some rows, and `describe` words their range, such as "1–10", which is empty if there are none.
// A print has every row if `printsAll()`, and otherwise the page, so that nobody gets hundreds of sheets unasked.
function startPager(box, { prefix = "", size, drawRows, describe, printsAll }) {
  const section = box.closest("section");
  const pager = box.querySelector(".pager");
  const [previous, next] = all("button", pager);
  let [rows, page] = [[], 1];
  const lastPage = () => Math.max(1, Math.ceil(rows.length / size));

  function draw(from, count) {
    const shown = rows.slice(from, from + count);
    drawRows(shown);
    const range = shown.length ? `${whole(from + 1)}–${whole(from + shown.length)}` : "";
    pager.querySelector("[role=status]").textContent = describe(range);
    // A button that is disabled outright would lose the focus.
    previous.setAttribute("aria-disabled", page === 1);
    next.setAttribute("aria-disabled", page === lastPage());
  }

  const drawPage = () => draw((page - 1) * size, size);

  // The buttons stick to the top of the screen, and the new page starts beneath them.
  function turnTo(wanted) {
    if (wanted < 1 || wanted > lastPage()) return;
    const passed = pager.getBoundingClientRect().top - pager.parentElement.getBoundingClientRect().top;
    scrollBy(0, -Math.floor(passed));
    choose(section, { [`${prefix}page`]: wanted > 1 && wanted });
  }

  previous.onclick = () => turnTo(page - 1);
  next.onclick = () => turnTo(page + 1);
  addEventListener("beforeprint", () => printsAll() && draw(0, rows.length));
  addEventListener("afterprint", () => printsAll() && drawPage());
  return (matches) => {
    rows = matches;
    page = Math.min(lastPage(), Math.max(1, Math.floor(recalled(section, `${prefix}page`)) || 1));
    drawPage();
  };
}

// An order is a field, with a minus in front for the highest first.
const parsedOrder = (order) => ({ field: order.replace(/^-/, ""), sign: order.startsWith("-") ? -1 : 1 });

// Makes headings sort by their `data-field`. It gives a function that marks the chosen heading and returns its order.
function startHeadings(headings, { prefix = "", usual = "", risesFirst }) {
  const section = headings[0].closest("section");

  function chosen() {
    const order = recalled(section, `${prefix}sort`);
    return headings.some((each) => each.dataset.field === parsedOrder(order).field) ? order : usual;
  }

  for (const heading of headings) {
    const { field } = heading.dataset;
    const [first, second] = risesFirst(heading) ? [field, `-${field}`] : [`-${field}`, field];
    heading.addEventListener("click", () => {
      const order = chosen() === first ? second : first;
      choose(section, { [`${prefix}sort`]: order !== usual && order, [`${prefix}page`]: "" });
    });
  }
  return () => {
    const { field, sign } = parsedOrder(chosen());
    for (const heading of headings) {
      if (heading.dataset.field !== field) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    }
    return chosen();
  };
}
