// The table of rules: its filters, its rows, and what can be taken away from it.

const PAGE = 15;
const ASCENDING_FIRST = ["group", "antecedent", "consequent", "p_value", "id"];

function groupCell(data, rule) {
  const group = data.groups[rule.group];
  const href = comparisons.get(data.analysis)?.(group, rule.items.map((item) => data.items[item]));
  return href ? [Object.assign(element("a", "", group), { href, title: "See this rule in another group" })] : [group];
}

function contents(data, rule, field) {
  if (field === "group") return groupCell(data, rule);
  if (field === "count") return [whole(rule.count), " ", element("span", "part", `of ${whole(rule.baskets)}`)];
  if (field in FORMATS) return [rule[field] === null ? "" : FORMATS[field](rule[field])];
  const links = itemLinks(rule[field].map((item) => data.items[item]), " + ");
  const flag = field === "consequent" && remarks(data, rule);
  return flag ? [...links, " ", element("span", "flag", `(${flag})`)] : links;
}

function row(data, rule, headings) {
  const cells = headings.map((heading) => {
    const cell = element("td", heading.className, ...contents(data, rule, heading.dataset.field));
    Object.assign(cell.dataset, { field: heading.dataset.field, heading: heading.textContent });
    return cell;
  });
  return element("tr", "", ...cells);
}

// Every measure, unrounded, for a spreadsheet.
function sheet(data, rules, headings) {
  const side = (items, part) => items.map((item) => data.items[item][part]).join(" + ");
  const value = (rule, field) =>
    field === "group" ? data.groups[rule.group] : field in FORMATS ? rule[field] : side(rule[field], 0);
  const rows = rules.map((rule) => [
    ...headings.map((heading) => value(rule, heading.dataset.field)),
    ...[side(rule.antecedent, 1), side(rule.consequent, 1), remarks(data, rule)],
  ]);
  return [[...headings.map((heading) => heading.textContent), "If codes", "Then codes", "Remarks"], ...rows];
}

// The item that fills most of the first page, as postage does, unless it was searched for.
function crowding(rules, sought) {
  const first = rules.slice(0, PAGE);
  const times = (item) => first.filter((rule) => rule.items.includes(item)).length;
  const others = first.flatMap((rule) => rule.items).filter((item) => !sought.some((found) => found.has(item)));
  const [item] = others.sort((a, b) => times(b) - times(a));
  return rules.length > PAGE && times(item) > PAGE / 2 ? [item, times(item)] : null;
}

function offerToLeaveOut(card, data, found) {
  const note = Object.assign(card.querySelector(".crowded"), { hidden: !found });
  if (!found) return;
  const [section, [caption]] = [card.closest("section"), data.items[found[0]]];
  const leave = button("Leave it out", () => {
    choose(section, { without: [recalled(section, "without"), `"${caption}"`].filter(Boolean).join(", "), page: "" });
    card.querySelector("[name=next]").focus({ preventScroll: true });
  });
  note.replaceChildren(element("bdi", "", caption), ` is in ${found[1]} of the first ${PAGE} rules. `, leave);
}

function startTakeaway(card, analysis, sheetNow) {
  const named = (name) => card.querySelector(`button[name=${name}]`);
  named("download").onclick = () => download(`rules-${analysis}.csv`, sheetNow());
  named("copy").onclick = () => (named("copy").textContent = copy(sheetNow()) ? "Copied" : "Not copied");
  named("print").onclick = () => printAlone(card.closest("section"));
  follow(card.closest("section"), () => (named("copy").textContent = "Copy"));
}

function startTable(card) {
  const section = card.closest("section");
  const data = { ...dataOf(card), analysis: card.dataset.analysis };
  const fields = card.querySelector("form").elements;
  const headings = all("th", card);
  const [rules, find] = [unpack(data), finder(data.items)];
  let [order, matches, hidden, asked] = ["", [], 0, []];

  function sort(wanted) {
    if (wanted === order) return;
    const { field, sign } = parsedOrder((order = wanted));
    const compare = comparer(data, field);
    rules.sort((a, b) => sign * compare(a, b) || a.id - b.id);
  }

  function filter() {
    asked = conditions(data, find, fields);
    const passing = rules.filter((rule) => asked.every(([, test]) => test(rule)));
    matches = fields.redundant.checked ? passing : passing.filter((rule) => !rule.is_redundant);
    hidden = passing.length - matches.length;
    if (fields.once.checked) matches = oncePerSet(matches);
  }

  const statement = () =>
    [
      `${counted(matches.length, "rule")}${data.is_partial ? " in this file" : ""}`,
      ...asked.map(([words]) => words),
      ...(fields.once.checked ? ["each set of items once"] : []),
      `in ${order.startsWith("-") ? "falling" : "rising"} order of “${card.querySelector("[aria-sort]").textContent}”.`,
    ].join(", ");

  function describe(range) {
    const rest = hidden ? ` ${counted(hidden, "redundant rule")} hidden.` : "";
    return (range ? `${range} of ${counted(matches.length, "rule")}.` : "No rule matches.") + rest;
  }

  [...new Set(data.groups)].sort(collate).forEach((name) => fields.group.add(new Option(name, name)));
  const fillForm = bindForm(card.querySelector("form"));
  const risesFirst = (heading) => ASCENDING_FIRST.includes(heading.dataset.field);
  const chosenOrder = startHeadings(headings, { usual: "-lift", risesFirst });
  const show = startPager(card, {
    size: PAGE,
    drawRows: (shown) => card.querySelector("tbody").replaceChildren(...shown.map((rule) => row(data, rule, headings))),
    describe,
    printsAll: () => asked.length || section.matches(".alone"),
  });
  startTakeaway(card, data.analysis, () => sheet(data, matches, headings));
  follow(section, () => {
    fillForm();
    sort(chosenOrder());
    filter();
    const sought = find(fields.search.value);
    fields.side.disabled = !sought.length;
    card.classList.toggle("all-measures", fields.measures.checked);
    card.querySelector(".stated").textContent = statement();
    offerToLeaveOut(card, data, order === "-revenue" && crowding(matches, sought));
    show(matches);
  });
  return { section, data, rules };
}

const tables = all(".rules").map(startTable);
