// All that the report knows of one item.

const CHOICES = 12;

const topic = (title, analysis, ...lines) =>
  element("div", "", element("h4", "", title, " ", analysis ? element("span", "name", analysis) : ""), ...lines);

function fact(group, left, right, words) {
  const sides = right.length ? [...itemLinks(left, " + "), " → ", ...itemLinks(right, " + ")] : itemLinks(left, ", ");
  return element("p", "", group ? element("span", "name", group) : "", " ", ...sides, " ", element("span", "guide", words));
}

function storedFacts(data, item) {
  const names = (items) => items.map((at) => data.items[at]);
  const said = new Set();
  return data.topics.flatMap(({ title, text, analysis, rows }) => {
    const lines = rows
      .filter(([, about]) => about.includes(item))
      .map(([group, , left, right, ...figures]) => {
        const words = text.replace(/{(\d)}/g, (_, at) => figures[at].toLocaleString("en"));
        return fact(group, names(left), names(right), words);
      });
    // Analyses of the same sales often agree.
    const gist = title + lines.map((line) => line.textContent);
    return lines.length && !said.has(gist) && said.add(gist) ? [topic(title, analysis, ...lines)] : [];
  });
}

function ruleFacts({ data, rules, analysis, showOnly }, caption) {
  const item = data.items.findIndex(([each]) => each === caption);
  const own = rules.filter((rule) => !rule.is_redundant && rule.items.includes(item));
  const names = (items) => items.map((at) => data.items[at]);
  const lines = oncePerSet(own.sort((a, b) => b.count - a.count || a.id - b.id))
    .slice(0, 3)
    .map((rule) => {
      const words = `${FORMATS.confidence(rule.confidence)} of the time, in ${counted(rule.count, "basket")}`;
      const said = `${[words, doubt(rule)].filter(Boolean).join(": ")}.`;
      return fact(data.groups[rule.group], names(rule.antecedent), names(rule.consequent), said);
    });
  const all = button(`See its ${counted(own.length, "rule")}`, () => showOnly(caption));
  return own.length ? [topic("Commonest rules", tables.length > 1 && analysis, ...lines, all)] : [];
}

function startLookup(card) {
  const section = card.closest("section");
  const data = dataOf(card);
  const field = card.querySelector("input");
  const known = new Set(data.items.map(([caption]) => caption));
  for (const item of tables.flatMap((table) => table.data.items)) {
    if (!known.has(item[0])) data.items.push(item);
    known.add(item[0]);
  }
  const find = finder(data.items);

  function about(item) {
    const [caption, code] = data.items[item];
    const title = element("h3", "", element("bdi", "", caption), " ", code === caption ? "" : element("span", "name", code));
    return [title, ...storedFacts(data, item), ...tables.flatMap((table) => ruleFacts(table, caption))];
  }

  function choices(found) {
    if (!found.length) return [element("p", "guide", "No item here has that name or code.")];
    const more = found.length > CHOICES ? ` and ${whole(found.length - CHOICES)} more` : "";
    const links = itemLinks(found.slice(0, CHOICES).map((at) => data.items[at]), ", ");
    return [element("p", "members", "Choose one: ", ...links, more)];
  }

  function show() {
    const exact = data.items.findIndex(([caption]) => caption === field.value);
    const terms = find(field.value);
    const found = exact < 0 ? [...data.items.keys()].filter((at) => terms.every((each) => each.has(at))) : [exact];
    card.querySelector(".facts").replaceChildren(...(found.length === 1 ? about(found[0]) : choices(found)));
    keep(section, { item: field.value });
  }

  field.value = recalled(section, "item");
  field.addEventListener("input", show);
  show();
  return (caption) => {
    field.value = caption;
    show();
    goTo(section);
  };
}

const [lookUp] = [...document.querySelectorAll(".lookup")].map(startLookup);
