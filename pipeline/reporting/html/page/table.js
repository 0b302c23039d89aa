// The table of rules: filters, sorting and pages.

const PAGE = 15;
const ASCENDING_FIRST = ["group", "antecedent", "consequent", "p_value", "id"];
const FLOORS = { support: 100, confidence: 100, lift: 1 };
// Measures come with 8 digits, and a rule that is exactly at a threshold must pass it.
const TOLERANCE = 1 - 1e-7;

const significant = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }).format;
const FORMATS = {
  id: String,
  count: whole,
  lift: hundredths,
  confidence: (value) => (value < 1 && value > 0.999 ? ">99.9%" : `${tenths(100 * value)}%`),
  support: (value) => `${significant(100 * value)}%`,
  revenue: hundredths,
  adjusted_lift: hundredths,
  leverage: significant,
  conviction: hundredths,
  jaccard: thousandths,
  kulczynski: thousandths,
  p_value: (value) => (value < 1e-300 ? "< 1e-300" : value < 0.001 ? value.toExponential(1) : thousandths(value)),
};
const collate = new Intl.Collator("en", { numeric: true }).compare;

function unpack(data) {
  return data.rows.map((row) => {
    const rule = Object.fromEntries(
      data.fields.map((field, at) => [field, typeof row[at] === "string" ? Number(row[at]) : row[at]]),
    );
    return Object.assign(rule, { items: [...rule.antecedent, ...rule.consequent] });
  });
}

// What the form asks of a rule: each test, with its words.
function conditions(data, find, fields) {
  const side = fields.side.value || "items";
  const place = { items: "", antecedent: " on the “if” side", consequent: " on the “then” side" }[side];
  const holds = (items, found) => items.some((item) => found.has(item));
  const group = fields.group?.value;
  return [
    ...find(fields.search.value).map((found) => [
      `with ${described(data.items, found)}${place}`,
      (rule) => holds(rule[side], found),
    ]),
    ...find(fields.without.value, true).map((found) => [
      `without ${described(data.items, found)}`,
      (rule) => !holds(rule.items, found),
    ]),
    ...(group ? [[`in ${group}`, (rule) => data.groups[rule.group] === group]] : []),
    ...Object.entries(FLOORS)
      .filter(([measure]) => fields[measure].value)
      .map(([measure, unit]) => [
        `${measure} at least ${fields[measure].value}${unit === 100 ? "%" : ""}`,
        (rule) => rule[measure] >= (fields[measure].value / unit) * TOLERANCE,
      ]),
  ];
}

// Of the rules over the same items, the most confident.
function oncePerSet(rules) {
  const best = new Map();
  for (const rule of rules) {
    const key = `${rule.group} ${[...rule.items].sort()}`;
    if (!(best.get(key)?.confidence >= rule.confidence)) best.set(key, rule);
  }
  const chosen = new Set(best.values());
  return rules.filter((rule) => chosen.has(rule));
}

function comparer(data, field) {
  if (field === "group") return (a, b) => collate(data.groups[a.group], data.groups[b.group]);
  if (field in FORMATS) {
    const value = (rule) => rule[field] ?? -Infinity;
    return (a, b) => (value(a) > value(b)) - (value(a) < value(b));
  }
  // Items are numbered in the order of their names.
  return (a, b) => {
    const at = a[field].findIndex((item, place) => item !== b[field][place]);
    return at < 0 ? a[field].length - b[field].length : a[field][at] - (b[field][at] ?? -1);
  };
}

function doubt(rule) {
  if ((rule.adjusted_lift ?? rule.lift) <= 1) return "no more often than chance";
  if (rule.lift < 1) return "less often than in all baskets";
  return rule.p_value > 0.05 ? "may be chance" : "";
}

const remarks = (rule) => [doubt(rule), rule.is_redundant ? "redundant" : ""].filter(Boolean).join(", ");

function contents(data, rule, field) {
  if (field === "group") return [data.groups[rule.group]];
  if (field in FORMATS) return [rule[field] === null ? "" : FORMATS[field](rule[field])];
  const links = itemLinks(rule[field].map((item) => data.items[item]), " + ");
  return field === "consequent" && remarks(rule) ? [...links, " ", element("span", "flag", `(${remarks(rule)})`)] : links;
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
    ...[side(rule.antecedent, 1), side(rule.consequent, 1), remarks(rule)],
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

function startTable(card) {
  const section = card.closest("section");
  const data = dataOf(card);
  const form = card.querySelector("form");
  const fields = form.elements;
  const inputs = [...form.querySelectorAll("input, select")];
  const headings = [...card.querySelectorAll("th")];
  const named = (name) => card.querySelector(`button[name=${name}]`);
  const [rules, find] = [unpack(data), finder(data.items)];
  let [first, order, matches, hidden, asked] = [0, "", [], 0, []];

  function filter() {
    fields.side.disabled = !find(fields.search.value).length;
    asked = conditions(data, find, fields);
    const passing = rules.filter((rule) => asked.every(([, test]) => test(rule)));
    matches = fields.redundant.checked ? passing : passing.filter((rule) => !rule.is_redundant);
    hidden = passing.length - matches.length;
    if (fields.once.checked) matches = oncePerSet(matches);
    const sorted = card.querySelector("[aria-sort]");
    card.querySelector(".stated").textContent = [
      `${counted(matches.length, "rule")}${data.is_partial ? " in this file" : ""}`,
      ...asked.map(([words]) => words),
      ...(fields.once.checked ? ["each set of items once"] : []),
      `in ${order.startsWith("-") ? "falling" : "rising"} order of “${sorted.textContent}”.`,
    ].join(", ");
    card.classList.toggle("all-measures", fields.measures.checked);
    named("copy").textContent = "Copy";
    offerToLeaveOut(order === "-revenue" && crowding(matches, find(fields.search.value)));
  }

  function offerToLeaveOut(found) {
    const note = Object.assign(card.querySelector(".crowded"), { hidden: !found });
    if (!found) return;
    const [caption] = data.items[found[0]];
    const leave = button("Leave it out", () => {
      fields.without.value = [fields.without.value, `"${caption}"`].filter(Boolean).join(", ");
      update();
      named("next").focus({ preventScroll: true });
    });
    note.replaceChildren(element("bdi", "", caption), ` is in ${found[1]} of the first ${PAGE} rules. `, leave);
  }

  function draw(from, size) {
    const shown = matches.slice(from, from + size);
    card.querySelector("tbody").replaceChildren();
    for (const rule of shown) card.querySelector("tbody").append(row(data, rule, headings));
    const range = `${whole(from + 1)}–${whole(from + shown.length)} of ${counted(matches.length, "rule")}.`;
    const rest = hidden ? ` ${counted(hidden, "redundant rule")} hidden.` : "";
    card.querySelector("[role=status]").textContent = (shown.length ? range : "No rule matches.") + rest;
    // A button that is disabled outright would lose the focus.
    named("previous").setAttribute("aria-disabled", from === 0);
    named("next").setAttribute("aria-disabled", from + size >= matches.length);
    markOverflow();
  }

  function show(from) {
    draw((first = from), PAGE);
    const values = inputs.map((it) => [it.name, it.type === "checkbox" ? it.checked && "yes" : it.value]);
    keep(section, { ...Object.fromEntries(values), sort: order !== "-lift" && order, page: first && first / PAGE + 1 });
  }

  function update(page = 1) {
    filter();
    show(PAGE * Math.max(0, Math.min(Math.floor(page), Math.ceil(matches.length / PAGE)) - 1));
  }

  // The buttons stick to the top of the screen, and the new page starts beneath them.
  function turn(step) {
    if (first + step < 0 || first + step >= matches.length) return;
    const top = (part) => card.querySelector(part).getBoundingClientRect().top;
    scrollBy(0, top(".pages") - top(".pager"));
    show(first + step);
  }

  // `wanted` is a field, with a minus in front for the highest first.
  function sort(wanted) {
    const [field, isAscending] = [wanted.replace("-", ""), !wanted.startsWith("-")];
    const heading = headings.find((each) => each.dataset.field === field);
    if (!heading) return sort("-lift");
    headings.forEach((each) => each.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
    const compare = comparer(data, field);
    rules.sort((a, b) => (isAscending ? compare(a, b) : compare(b, a)) || a.id - b.id);
    order = wanted;
  }

  for (const heading of headings) {
    const { field } = heading.dataset;
    const [usual, reversed] = ASCENDING_FIRST.includes(field) ? [field, `-${field}`] : [`-${field}`, field];
    heading.addEventListener("click", () => {
      sort(order === usual ? reversed : usual);
      update();
    });
  }
  form.addEventListener("input", () => update());
  // The event comes before the fields are cleared.
  form.addEventListener("reset", () => setTimeout(() => update()));
  named("previous").onclick = () => turn(-PAGE);
  named("next").onclick = () => turn(PAGE);
  named("download").onclick = () => download(`rules-${card.dataset.analysis}.csv`, sheet(data, matches, headings));
  named("copy").onclick = () => {
    named("copy").textContent = copy(sheet(data, matches, headings)) ? "Copied" : "Not copied";
  };
  named("print").onclick = () => printAlone(section);
  // A print of the whole report has all that a filter kept, but not hundreds of pages that nobody asked for.
  addEventListener("beforeprint", () => (asked.length || section.matches(".alone")) && draw(0, matches.length));
  addEventListener("afterprint", () => draw(first, PAGE));

  [...new Set(data.groups)].sort(collate).forEach((name) => fields.group.add(new Option(name, name)));
  for (const it of inputs) it[it.type === "checkbox" ? "checked" : "value"] = recalled(section, it.name);
  sort(recalled(section, "sort"));
  update(Number(recalled(section, "page")) || 1);

  function showOnly(caption) {
    form.reset();
    fields.search.value = caption;
    update();
    goTo(section);
  }

  return { data, rules, analysis: card.dataset.analysis, showOnly };
}

const tables = [...document.querySelectorAll(".rules")].map(startTable);
