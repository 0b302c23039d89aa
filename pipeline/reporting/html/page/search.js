// Finds items by what was typed. Words never match across two items.

const fold = (text) =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[“”„]/g, '"')
    .replace(/[‘’]/g, "'")
    .replace(/\s+/g, " ")
    .trim()
    .toLowerCase();

const unquoted = (term) => term.match(/^["'](.*?)["']?$/)?.[1].trim();

// Gives, for each term of a text, the set of the items that it means. `items` has a caption and a code for each.
// A whole name means that item alone. With `isWide`, and no quotes, "postage" means "dotcom postage" too.
function finder(items) {
  const folded = items.map((names) => names.map(fold));
  const those = (test) => new Set(folded.flatMap((names, at) => (test(names) ? [at] : [])));
  const named = (text) => those((names) => names.includes(text));
  const exactly = (term) => [term, unquoted(term)].map(named).find((found) => found.size);

  function meant(term, isWide) {
    if (isWide && folded.some(([name]) => name === term)) return those(([name]) => ` ${name} `.includes(` ${term} `));
    const words = unquoted(term) === undefined ? term.split(" ") : [unquoted(term)];
    return exactly(term) ?? those((names) => words.every((word) => names.some((name) => name.includes(word))));
  }

  // A name may itself hold commas, so the longest run of pieces that is a name stays whole.
  function terms(text) {
    const pieces = (exactly(text) ? text : text.replace(/" "/g, '","')).split(",");
    const found = [];
    while (pieces.length) {
      const run = (length) => pieces.slice(0, length).join(",").trim();
      let length = pieces.length;
      while (length > 1 && !exactly(run(length)) && !/^"[^"]*"$/.test(run(length))) length -= 1;
      found.push(run(length));
      pieces.splice(0, length);
    }
    return found.filter((term) => /[^"' ]/.test(term));
  }

  return (text, isWide = false) => terms(fold(text)).map((term) => meant(term, isWide));
}

// What a term was taken to mean, in a few words.
function described(items, found) {
  const names = [...found].slice(0, 3).map((at) => items[at][0]);
  if (found.size > 3) return `any of ${whole(found.size)} items, such as ${names[0]}`;
  return names.join(" or ") || "an item that no rule here has";
}
