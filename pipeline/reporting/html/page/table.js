// The table of rules: search, filters, sorting and pages. Text enters the page only as text nodes.
(() => {
  "use strict";

  const PAGE = 15;
  const ASCENDING_FIRST = ["group", "antecedent", "consequent", "p_value", "id"];
  // Measures come with 8 digits, and a rule that is exactly at a threshold must pass it.
  const TOLERANCE = 1 - 1e-7;

  const decimals = (digits) =>
    new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }).format;
  const [whole, tenths, hundredths, thousandths] = [0, 1, 2, 3].map(decimals);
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
  const fold = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  function unpack(data) {
    const words = data.items.map((names) => fold(names.join(" ")));
    return data.rows.map((row) => {
      const rule = Object.fromEntries(
        data.fields.map((field, at) => [field, typeof row[at] === "string" ? Number(row[at]) : row[at]]),
      );
      rule.items = [...rule.antecedent, ...rule.consequent];
      rule.words = rule.items.map((item) => words[item]).join(" ");
      return rule;
    });
  }

  // Everything that the form asks for, apart from redundancy, whose hidden rules are counted.
  function matcher(fields) {
    const terms = fold(fields.search.value).split(/\s+/).filter(Boolean);
    const [item, group] = [fields.product.value, fields.group?.value ?? ""];
    const side = fields.side.value || "items";
    const floors = Object.entries({ support: 100, confidence: 100, lift: 1 }).map(([measure, unit]) => [
      measure,
      (Number(fields[measure].value) / unit) * TOLERANCE,
    ]);
    return (rule) =>
      floors.every(([measure, floor]) => rule[measure] >= floor) &&
      (item === "" || rule[side].includes(Number(item))) &&
      (group === "" || rule.group === Number(group)) &&
      terms.every((term) => rule.words.includes(term));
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

  function contents(data, rule, field) {
    if (field === "group") return [data.groups[rule.group]];
    if (field in FORMATS) return [rule[field] === null ? "" : FORMATS[field](rule[field])];
    const chips = rule[field].map((item) => {
      const [caption, code] = data.items[item];
      return Object.assign(element("bdi", "item", caption), { title: code });
    });
    return field === "consequent" && rule.is_redundant ? [...chips, element("span", "flag", "redundant")] : chips;
  }

  function row(data, rule, headings) {
    const cells = headings.map((heading) => {
      const cell = element("td", heading.className, ...contents(data, rule, heading.dataset.field));
      Object.assign(cell.dataset, { field: heading.dataset.field, heading: heading.textContent });
      return cell;
    });
    return element("tr", "", ...cells);
  }

  function status(data, first, count, hidden) {
    const rules = (number) => (number === 1 ? "rule" : "rules");
    const range = `${whole(first + 1)}–${whole(Math.min(first + PAGE, count))} of ${whole(count)} ${rules(count)}`;
    const scope = data.is_partial ? " in this file" : "";
    const rest = hidden ? ` ${whole(hidden)} redundant ${rules(hidden)} hidden.` : "";
    return `${count ? range : "No rule matches"}${scope}.${rest}`;
  }

  function addChoices(data, fields) {
    data.items.forEach(([caption], at) => fields.product.add(new Option(caption, at)));
    const groups = data.groups.map((name, at) => new Option(name, at));
    groups.sort((a, b) => collate(a.text, b.text)).forEach((option) => fields.group.add(option));
  }

  function start(card) {
    const data = JSON.parse(card.querySelector("script").textContent);
    const form = card.querySelector("form");
    const fields = form.elements;
    const headings = [...card.querySelectorAll("th")];
    const [previous, next] = card.querySelectorAll(".pager button");
    const rules = unpack(data);

    let first = 0;

    function show(from) {
      first = from;
      const matches = rules.filter(matcher(fields));
      const kept = fields.redundant.checked ? matches : matches.filter((rule) => !rule.is_redundant);
      const rows = kept.slice(first, first + PAGE).map((rule) => row(data, rule, headings));
      card.querySelector("tbody").replaceChildren(...rows);
      card.querySelector("[role=status]").textContent = status(data, first, kept.length, matches.length - kept.length);
      card.classList.toggle("all-measures", fields.measures.checked);
      previous.disabled = first === 0;
      next.disabled = first + PAGE >= kept.length;
    }

    function sort(heading) {
      const { field } = heading.dataset;
      const before = heading.getAttribute("aria-sort");
      const isAscending = before ? before === "descending" : ASCENDING_FIRST.includes(field);
      headings.forEach((each) => each.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
      const compare = comparer(data, field);
      rules.sort((a, b) => (isAscending ? compare(a, b) : compare(b, a)) || a.id - b.id);
      show(0);
    }

    addChoices(data, fields);
    headings.forEach((heading) => heading.addEventListener("click", () => sort(heading)));
    form.addEventListener("input", () => show(0));
    // The event comes before the fields are cleared.
    form.addEventListener("reset", () => setTimeout(() => show(0)));
    form.addEventListener("submit", (event) => event.preventDefault());
    previous.addEventListener("click", () => show(first - PAGE));
    next.addEventListener("click", () => show(first + PAGE));
    sort(card.querySelector("th[data-field=lift]"));
  }

  document.querySelectorAll(".rules").forEach(start);
})();
