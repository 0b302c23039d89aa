// All that the report knows of one item, or of several together.

const CHOICES = 12;
// A topic shows so many lines until the reader asks for the rest.
const FIRST_LINES = 5;

const badge = (words) => (words ? element("span", "name", words) : "");
const part = (...contents) => element("p", "part", ...contents);

function fact(group, left, right, words) {
  const sides = right.length ? ruleLinks(left, right) : itemLinks(left, ", ");
  return element("p", "", badge(group), " ", ...sides, " ", element("span", "guide", words));
}

// `rows` are those in the file, of `total` in all, and `line` draws one. `key` names the topic in the address.
function topic(section, { key, title, analysis, rows, total = rows.length, line, none, link = "" }) {
  const opened = recalled(section, "open").split(" ").filter(Boolean);
  const isOpen = opened.includes(key);
  const shown = isOpen ? rows : rows.slice(0, FIRST_LINES);
  const made = element("div", "", element("h4", "", title, " ", badge(analysis)), ...shown.map(line));
  made.dataset.topic = key;
  if (!total) made.append(element("p", "guide", none));
  if (total <= FIRST_LINES && total === rows.length) {
    if (link) made.append(part(link));
    return made;
  }
  const toggle = button(isOpen ? "Show fewer" : `Show ${total > rows.length ? "" : "all "}${whole(rows.length)}`, () => {
    choose(section, { open: (isOpen ? opened.filter((each) => each !== key) : [...opened, key]).join(" ") });
    section.querySelector(`[data-topic="${key}"] button`).focus();
  });
  const room = total > rows.length ? ` The file has room for ${whole(rows.length)}.` : "";
  made.append(part(`${whole(shown.length)} of ${whole(total)}.${room} `, rows.length > FIRST_LINES ? toggle : "", " ", link));
  return made;
}

// A line's words, with its figures in the places that the topic's text has for them.
function storedLine(data, text, [group, , left, right, ...figures]) {
  const names = (items) => items.map((at) => data.items[at]);
  const words = text.replace(/{(\d)}/g, (_, at) => figures[at].toLocaleString("en"));
  return fact(data.groups[group], names(left), names(right), words);
}

function storedTopics(data, item) {
  return data.topics.map(({ title, text, none, analysis, rows, totals, coverage }, at) => {
    const own = rows.filter(([, about]) => about.includes(item));
    const isLeftOut = data.coverages[coverage]?.includes(item) === false;
    const line = (row) => storedLine(data, text, row);
    const absent = isLeftOut ? "Not known here: this file has only the commonest items." : none;
    return { key: `t${at}`, title, analysis, rows: own, total: totals[item] ?? own.length, line, none: absent };
  });
}

// The topics in which these items meet.
function sharedTopics(data, items) {
  return data.topics.flatMap(({ title, text, analysis, rows }, at) => {
    const holds = ([, about, left, right]) => items.every((item) => [about, left, right].some((it) => it.includes(item)));
    const shared = rows.filter((row) => row[1].some((item) => items.includes(item)) && holds(row));
    // A rule or a pair is listed under each of its items.
    const gist = ([group, about, left, right, ...figures]) =>
      String([group, right.length ? [left, right] : [...about, ...left].sort(), figures]);
    const once = [...new Map(shared.map((row) => [gist(row), row])).values()];
    const line = (row) => storedLine(data, text, row[3].length ? row : row.with(2, [...new Set([...row[1], ...row[2]])]));
    return once.length ? [{ key: `t${at}`, title, analysis, rows: once, line }] : [];
  });
}

function ruleTopic({ section, data, rules }, captions, isNamed) {
  const items = captions.map((caption) => data.items.findIndex(([each]) => each === caption));
  const own = rules.filter((rule) => !rule.is_redundant && items.every((item) => rule.items.includes(item)));
  const names = (side) => side.map((at) => data.items[at]);
  const line = (rule) => {
    const words = `In ${whole(rule.count)} of ${whole(rule.count / rule.confidence)} baskets with the first`;
    const said = `${[`${words} (${percent(rule.confidence)})`, doubt(data, rule)].filter(Boolean).join(": ")}.`;
    return fact(data.groups[rule.group], names(rule.antecedent), names(rule.consequent), said);
  };
  const href = addressOf(section.id, { search: captions.join(" + ") });
  const words = `See ${captions.length > 1 ? "their" : "its"} ${counted(own.length, "rule")}`;
  return {
    key: section.id,
    title: data.is_partial ? "Commonest rules in this file" : "Commonest rules",
    analysis: isNamed && data.analysis,
    rows: own.sort((a, b) => b.count - a.count || a.id - b.id),
    line,
    none: "None.",
    link: own.length ? Object.assign(element("a", "action", words), { href }) : "",
  };
}

function choices(items, found) {
  if (!found.length) return [element("p", "guide", "No item here has that name or code.")];
  const links = itemLinks(found.slice(0, CHOICES).map((at) => items[at]), ", ");
  const rest = found.length > CHOICES ? part(`${CHOICES} of ${whole(found.length)} items. Type more to narrow them.`) : "";
  return [element("p", "members", "Choose one: ", ...links), rest];
}

function startLookup(card, data) {
  const section = card.closest("section");
  const field = card.querySelector("input");
  const known = new Set(data.items.map(([caption]) => caption));
  for (const item of tables.flatMap((table) => table.data.items)) {
    if (!known.has(item[0])) data.items.push(item);
    known.add(item[0]);
  }
  let find;

  function about(items) {
    const captions = items.map((item) => data.items[item][0]);
    const code = items.length === 1 && data.items[items[0]][1];
    const title = element("h3", "", element("bdi", "", captions.join(" + ")), " ", badge(code !== captions[0] && code));
    const stored = items.length === 1 ? storedTopics(data, items[0]) : sharedTopics(data, items);
    const topics = [...stored, ...tables.map((table) => ruleTopic(table, captions, data.is_named))];
    if (!topics.length) return [title, element("p", "guide", "Nothing here holds them together.")];
    return [title, ...topics.map((each) => topic(section, each))];
  }

  // Several terms mean one item that has them all or, failing that, an item for each.
  function answer(text) {
    const exact = data.items.findIndex(([caption]) => caption === text);
    if (exact >= 0) return about([exact]);
    const terms = text ? (find ??= finder(data.items))(text) : [];
    const found = [...data.items.keys()].filter((at) => terms.every((each) => each.has(at)));
    if (found.length === 1) return about(found);
    if (found.length || terms.length < 2) return choices(data.items, found);
    const unclear = terms.find((each) => each.size !== 1);
    return unclear ? choices(data.items, [...unclear]) : about(terms.flatMap((each) => [...each]));
  }

  field.addEventListener("input", () => choose(section, { item: field.value, open: "" }));
  follow(section, () => {
    if (field.value !== recalled(section, "item")) field.value = recalled(section, "item");
    card.querySelector(".facts").replaceChildren(...answer(field.value));
  });
}

for (const card of all(".lookup")) startLookup(card, lookupData);
