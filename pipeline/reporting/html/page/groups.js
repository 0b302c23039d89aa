// Each rule's figures in two groups, side by side.

const numberCell = (key, ...contents) => {
  const cell = element("td", "number", ...contents);
  cell.dataset.key = key ?? "";
  return cell;
};

// A rule's confidence and lift in one group. Either is null if no basket there has the side that it divides by.
function figuresIn(data, rule, group) {
  const [left, right, both] = rule.itemsets.map((itemset) => data.counts[itemset][group]);
  const lift = left && right ? (both * data.groups[group].baskets) / (left * right) : null;
  return { left, both, lift, confidence: left ? both / left : null, isListed: rule.groups.includes(group) };
}

function figureCells({ left, both, lift, confidence, isListed }) {
  const baskets = element("span", "part", `${whole(both)} of ${whole(left)}${isListed ? "" : " †"}`);
  return [
    numberCell(confidence, confidence === null ? "–" : percent(confidence), " ", baskets),
    numberCell(lift, lift === null ? "–" : hundredths(lift)),
  ];
}

function comparedRow(data, rule, [first, second], headings) {
  const names = (items) => items.map((at) => data.items[at]);
  const gap = first.left && second.left ? 100 * (first.confidence - second.confidence) : null;
  const cells = [
    element("td", "wide", ...ruleLinks(names(rule.antecedent), names(rule.consequent))),
    ...[first, second].flatMap(figureCells),
    numberCell(gap, gap === null ? "–" : `${gap > 0 ? "+" : ""}${tenths(gap)}`),
  ];
  cells.slice(1).forEach((cell, at) => (cell.dataset.heading = headings[at]));
  return element("tr", "", ...cells);
}

// The two groups' own rules come first, from the commonest.
function comparedRows(data, groups, headings) {
  const isOwn = (figures) => figures.some((each) => each.isListed);
  const baskets = ([first, second]) => first.both + second.both;
  return data.rules
    .map((rule) => [rule, groups.map((group) => figuresIn(data, rule, group))])
    .sort(([, a], [, b]) => isOwn(b) - isOwn(a) || baskets(b) - baskets(a))
    .map(([rule, figures]) => comparedRow(data, rule, figures, headings));
}

function startComparison(card) {
  const section = card.closest("section");
  const data = dataOf(card);
  const names = data.groups.map((group) => group.name);
  const selects = all(".chosen select", card);
  let [drawn, rows] = ["", []];

  // Until the reader chooses, they are the two largest.
  function chosenGroups() {
    const first = Math.max(0, names.indexOf(recalled(section, "first")));
    const second = names.indexOf(recalled(section, "second"));
    return [first, second < 0 ? Number(!first) : second];
  }

  function rowsNow() {
    const groups = chosenGroups();
    if (drawn === String(groups)) return rows;
    const headings = [...groups.flatMap((at) => [`${names[at]}: confidence`, `${names[at]}: lift`]), "Gap, in points"];
    all("th.number button", card).forEach((heading, at) => (heading.textContent = headings[at]));
    selects.forEach((select, at) => (select.value = names[groups[at]]));
    [drawn, rows] = [String(groups), comparedRows(data, groups, headings)];
    return rows;
  }

  for (const select of selects) {
    for (const { name, baskets } of data.groups) select.add(new Option(`${name} (${counted(baskets, "basket")})`, name));
    select.oninput = () => choose(section, { first: selects[0].value, second: selects[1].value, "rules.page": "" });
  }
  startList(card.querySelector(".list"), rowsNow);

  const searchFor = (items) => items.map(([caption]) => `"${caption}"`).join(", ");
  const held = new Set(data.rules.map((it) => searchFor([...it.antecedent, ...it.consequent].map((at) => data.items[at]))));
  // The address at which a group's rule stands beside another group, if it is here.
  return (group, items) =>
    names.includes(group) && held.has(searchFor(items)) && addressOf(section.id, { first: group, "rules.search": searchFor(items) });
}

const comparisons = new Map(all(".comparison").map((card) => [card.dataset.analysis, startComparison(card)]));
