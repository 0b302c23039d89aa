// Search, sorting and pages for the lists and tables whose rows are in the HTML. See `browser` in macros.html.

// So that a name can be opened in a new tab. This comes first, as rows that are not shown leave the document.
for (const link of all("a.item")) link.href = itemAddress(link.textContent);

const lookupData = all(".lookup").map(dataOf)[0];
const codes = new Map(lookupData?.items);

// A cell sorts by its `data-key`, or else by the number that it starts with, or by its words.
function cellKey(cell) {
  if (!cell) return null;
  if (!cell.matches(".number, [data-key]")) return cell.textContent.trim();
  const number = parseFloat(cell.dataset.key ?? cell.textContent.replace(/[,<>]/g, ""));
  return Number.isNaN(number) ? null : number;
}

// A table's fields are the numbers of its columns. Those of a list are its rows' data attributes.
function sorted(rows, order) {
  if (!order) return rows;
  const { field, sign } = parsedOrder(order);
  const keyOf = (row) => (row.cells ? cellKey(row.cells[field]) : row.dataset[field] ? Number(row.dataset[field]) : null);
  const compare = (a, b) => (typeof a === "string" ? collate(a, b) : a - b);
  return rows
    .map((row) => [keyOf(row), row])
    .sort(([a], [b]) => (a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b)))
    .map(([, row]) => row);
}

// Gives a function from a search to the rows that match it. Rows are found by their items, groups and cells of words.
function rowFinder(rows) {
  const namesOf = (row) => all("bdi, .name, :is(th, td):not(.number, :has(bdi))", row).map((it) => it.textContent.trim());
  const held = rows.map(namesOf);
  const names = [...new Set(held.flat())];
  const find = finder(names.map((name) => [name, codes.get(name) ?? name]));
  return (text) => {
    const terms = find(text).map((found) => new Set([...found].map((at) => names[at])));
    return rows.filter((_, at) => terms.every((term) => held[at].some((name) => term.has(name))));
  };
}

// `rowsNow` gives the rows, and the same array for as long as they are the same.
function startList(list, rowsNow) {
  const section = list.closest("section");
  const prefix = `${list.dataset.name || `table${all(".list", section).indexOf(list) + 1}`}.`;
  const [body, form] = [list.querySelector("[data-rows]"), list.querySelector("form")];
  const headings = all("thead th", list);
  const search = () => recalled(section, `${prefix}search`).trim();
  let [rows, matches, findRows] = [[], [], null];

  headings.forEach((heading, at) => {
    heading.dataset.field = at;
    if (heading.textContent) heading.replaceChildren(button(heading.textContent, null));
  });
  const order = headings.length
    ? startHeadings(headings, { prefix, risesFirst: (heading) => !heading.matches(".number") })
    : () => form?.elements.sort?.value ?? "";
  const fillForm = form ? bindForm(form, prefix) : () => {};
  const drawRows = (shown) => body.replaceChildren(...shown);

  function describe(range) {
    const total = `${whole(rows.length)} ${list.dataset.noun}`;
    const by = form.elements.sort?.value ? `, by ${form.elements.sort.selectedOptions[0].text.toLowerCase()}` : "";
    if (!search()) return `${range} of ${total}${by}.`;
    return `${range ? `${range} of ${whole(matches.length)} with` : "None has"} “${search()}”, of ${total}${by}.`;
  }

  const size = Number(list.dataset.page);
  const show = size ? startPager(list, { prefix, size, drawRows, describe, printsAll: search }) : drawRows;
  follow(section, () => {
    fillForm();
    if (rows !== rowsNow()) [rows, findRows] = [rowsNow(), null];
    matches = sorted(search() ? (findRows ??= rowFinder(rows))(search()) : rows, order());
    show(matches);
    list.classList.add("started");
  });
}

for (const list of all(".list:not(.comparison *)")) {
  const rows = [...list.querySelector("[data-rows]").children];
  if (rows.length > 1) startList(list, () => rows);
}
