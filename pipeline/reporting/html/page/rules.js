// Rules as data: how they are read, written, filtered, ordered and judged.

const FLOORS = { support: 100, confidence: 100, lift: 1 };
// Measures come with 8 digits, and a rule that is exactly at a threshold must pass it.
const TOLERANCE = 1 - 1e-7;

const significant = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }).format;
const FORMATS = {
  id: String,
  count: whole,
  lift: hundredths,
  confidence: percent,
  support: (value) => `${significant(100 * value)}%`,
  revenue: hundredths,
  adjusted_lift: hundredths,
  leverage: significant,
  conviction: hundredths,
  jaccard: thousandths,
  kulczynski: thousandths,
  p_value: (value) => (value < 1e-300 ? "< 1e-300" : value < 0.001 ? value.toExponential(1) : thousandths(value)),
};

function unpack(data) {
  return data.rows.map((row) => {
    const rule = Object.fromEntries(
      data.fields.map((field, at) => [field, typeof row[at] === "string" ? Number(row[at]) : row[at]]),
    );
    const baskets = data.baskets[rule.group];
    return Object.assign(rule, { items: [...rule.antecedent, ...rule.consequent], baskets });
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

// The table and the highlights give one verdict: a highlight is beyond chance, and in a group with none no rule is.
function doubt(data, rule) {
  if ((rule.adjusted_lift ?? rule.lift) <= 1) return "no more often than chance";
  if (rule.lift < 1) return "less often than in all baskets";
  if (rule.is_highlight) return "";
  return data.unproven_groups.includes(rule.group) || rule.p_value > 0.05 ? "may be chance" : "";
}

const remarks = (data, rule) =>
  [rule.is_highlight && "a highlight", doubt(data, rule), rule.is_redundant && "redundant"].filter(Boolean).join(", ");
