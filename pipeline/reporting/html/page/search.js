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

// In scripts that are written without spaces, each character counts as a word.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;
// A text's words with a space on either side of each, so that a search for " tin " cannot find "bunting".
const spaced = (text) => ` ${(text.replace(UNSPACED, " $& ").match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).join(" ")} `;
const unquoted = (term) => term.match(/^["'](.*?)["']?$/)?.[1].trim();
// What may stand between two items, as it does where the page writes a rule.
const SEPARATOR = /(,|\+|→|->)/;

// Gives, for each term of a text, the set of the items that it means. `items` has a caption and a code for each.
// A whole name means that item alone. With `isLeavingOut`, and no quotes, "postage" means "dotcom postage" too.
function finder(items) {
  const folded = items.map((names) => names.map(fold));
  const words = folded.map((names) => names.map(spaced).join("|"));
  const those = (test) => new Set([...folded.keys()].filter(test));
  const firstFound = (sets) => sets.find((found) => found.size);
  const named = (text) => those((at) => folded[at].includes(text));
  const exactly = (term) => firstFound([term, unquoted(term)].map(named));
  const withWords = (text) => those((at) => words[at].includes(text));

  // Whole words if any name has them, and otherwise words that start so. Only a search looks inside a word.
  function withPhrase(phrase, isLeavingOut) {
    const bounded = spaced(phrase);
    const inside = () => those((at) => folded[at].some((name) => name.includes(phrase)));
    if (!bounded.trim()) return inside();
    return firstFound([bounded, bounded.trimEnd()].map(withWords)) ?? (isLeavingOut ? new Set() : inside());
  }

  function withEveryWord(term, isLeavingOut) {
    const [first, ...others] = term.split(" ").map((word) => withPhrase(word, isLeavingOut));
    return those((at) => first.has(at) && others.every((found) => found.has(at)));
  }

  // The names that a term stands for: itself, or one whose code is short for it, as POST is for POSTAGE.
  const namesFor = (term) =>
    folded.filter(([name, code]) => name === term || (code === term && name.startsWith(term))).map(([name]) => name);

  function meant(term, isLeavingOut) {
    if (unquoted(term) !== undefined) return exactly(term) ?? withPhrase(unquoted(term), isLeavingOut);
    if (isLeavingOut && namesFor(term).length && spaced(term).trim()) {
      return new Set([term, ...namesFor(term)].flatMap((name) => [...withWords(spaced(name))]));
    }
    return exactly(term) ?? withEveryWord(term, isLeavingOut);
  }

  // A name may itself hold a separator, so the longest run of pieces that is a name stays whole.
  function terms(text) {
    const pieces = (exactly(text) ? text : text.replace(/" "/g, '","')).split(SEPARATOR);
    const found = [];
    while (pieces.length) {
      // Pieces and separators take turns.
      const run = (length) => pieces.slice(0, length).join("").trim();
      let length = pieces.length;
      while (length > 1 && !exactly(run(length)) && !/^"[^"]*"$/.test(run(length))) length -= 2;
      found.push(run(length));
      pieces.splice(0, length + 1);
    }
    return found.filter((term) => /[^"' ]/.test(term));
  }

  return (text, isLeavingOut = false) => (text ? terms(fold(text)).map((term) => meant(term, isLeavingOut)) : []);
}

// What a term was taken to mean, in a few words.
function described(items, found) {
  const names = [...found].slice(0, 3).map((at) => items[at][0]);
  if (found.size > 3) return `any of ${whole(found.size)} items, such as ${names[0]}`;
  return names.join(" or ") || "an item that no rule here has";
}
