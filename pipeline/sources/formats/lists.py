"""Where the baskets are in a file of lists, as people and programs save them.

Above them may stand a title, and a header such as `Item 1,Item 2`, pandas' `0,1,2` or R's `V1,V2`. Before a basket's
items may stand its number, its date or how many they are, and after them may come padding.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline.errors import InputError
from pipeline.sources.formats import header
from pipeline.sources.formats.header import Rows
from pipeline.statements import Sql, sql
from pipeline.text import listed
from pipeline.values import NULL_WORDS

# As a delimiter, it leaves each line whole. It is ASCII's unit separator, which nobody types.
UNIT = "\x1f"
# A list as a program prints it: ['tea', 'jam'], {tea,jam}, ('tea',), frozenset({'tea'}) or c("tea", "jam").
BRACKETED = r"(?s)(?:frozenset\(|set\(|array\(|list\(|c\(|\()?[\[{]?(.*?)[\]}]?\)?"
IS_BRACKETED = r"(?s)\[.*\]|\{.*\}|(frozenset|set|array|list|c)?\(.*\)"
# Where a separator parts items, it has no space after it, and is neither a decimal comma nor the end of &amp;.
NOT_SEPARATING = r"&#?\w+;|[,;|] |\d,\d"

_NUMBERED = re.compile(r"(.*?)(\d+)\]?")
_ITEMS = re.compile(r"(?i)(items?|products?|articles?|skus?)(\(s\)|[ _]?list)?|itemsets?|baskets?|transactions?")
_HEADING = re.compile(r"(?i)[\W_]*(items?|products?|prod|articles?|artikel|column|col|field|var|unnamed|[vxcf]|)[\W_]*")
_COLUMN_NAME = re.compile(
    r"(?i)(.*[ _])?(id|tid|basket|transaction|invoice|order|receipt|item|product|sku|qty|quantity)_?(id|no)?"
)
_TITLE = re.compile(r"(?i)^\s*[#%@]|:$|\b(report|export(ed)?|sales|baskets|transactions|generated|data|(19|20)\d\d)\b")
_LISTING = re.compile(r"[,;|]|^[\[{(]")
_WHOLE = re.compile(r"-?\d+(\.0)?")
_MARK = re.compile(r"(?i)[01](\.0)?|true|false|yes|no|")
# Fewer rows could look as they do by chance.
_ENOUGH_ROWS = 8
_AS_IT_IS = "if it is a basket, say so with --skip-rows 0"


@dataclass(frozen=True)
class Outline:
    # Rows above the first basket.
    skipped: int = 0
    # The header, which comes again where files were joined end to end.
    heading: tuple[str, ...] = ()
    # The cells that hold items, as in a slice.
    first: int = 0
    last: int | None = None
    # For each cell before the items in a row that has no header, a pattern that it matches.
    labels: tuple[str, ...] = ()
    is_padded: bool = False
    # What the user should be told was left out.
    left_out: tuple[str, ...] = field(default=(), compare=False)

    def items(self, cells: Sql) -> Sql:
        """An expression for the items in a row's list of cells."""
        if self.first or self.last:
            cells = sql("$cells[$first:$last]", cells=cells, first=self.first + 1, last=self.last or -1)
        if self.labels:
            tests = [
                sql("regexp_full_match(trim($cells[$at]), $label)", cells=cells, at=at, label=label)
                for at, label in enumerate(self.labels, 1)
            ]
            template = "CASE WHEN list_bool_and([$tests]) THEN $cells[$first:] ELSE $cells END"
            cells = sql(template, tests=tests, cells=cells, first=len(self.labels) + 1)
        return unpadded(cells) if self.is_padded else cells


def unpadded(cells: Sql) -> Sql:
    items = sql("list_filter($cells, lambda cell: trim(cell) NOT IN ($words))", cells=cells, words=NULL_WORDS)
    template = "CASE WHEN trim($cells[-1]) IN ($words) THEN $items ELSE $cells END"
    return sql(template, cells=cells, words=NULL_WORDS, items=items)


def delimiter_of(lines: Sequence[str], place: object, *, is_spaced: bool) -> str:
    """`is_spaced` is for a file whose name says that spaces part its items."""
    lines = [line.strip() for line in lines if line.strip()]
    _refuse_spmf(lines, place)
    if all(re.fullmatch(IS_BRACKETED, line) for line in lines[1:] or lines):
        return UNIT
    bare = [re.sub(NOT_SEPARATING, "", line) for line in lines]
    counts = {each: (_rows_split(lines, each), _rows_split(bare, each)) for each in header.DELIMITERS}
    if found := choose(counts, place, "--delimiter"):
        return found
    words = [set(row) - {""} for row in header.split(list(dict.fromkeys(lines)), " ")]
    is_coded = all(re.search(r"\d", word) for row in words[1:] or words for word in row)
    if max(map(len, words)) > 1 and (is_spaced or is_coded or any('" "' in line for line in lines)):
        return " "
    # "whole milk" is one item. But a file of single items has nothing to mine, so its spaces may well part them.
    if max(Counter(word for row in words for word in row).values(), default=0) > 1 and not lines[-1].startswith('"'):
        raise InputError(
            f"{place} has no commas, so each row would be one item. If spaces part its items, add --delimiter space; "
            "if each row really is one item, add --delimiter ,"
        )
    return ","


def choose(counts: Mapping[str, tuple[int, int]], place: object, option: str) -> str | None:
    """For each separator: how many rows it splits, and how many of those where it can hardly be part of a name."""
    ranked = sorted((each for each in counts if counts[each][0]), key=counts.__getitem__, reverse=True)
    if "\t" in ranked and 2 * counts["\t"][0] > counts[ranked[0]][0]:  # Hardly any name holds a tab.
        return "\t"
    for other in ranked[1:]:
        if counts[other] == counts[ranked[0]] or counts[other][1] > counts[ranked[0]][1]:
            raise InputError(
                f"{place}: either {ranked[0]!r} or {other!r} could part the items. Say which with {option}."
            )
    return ranked[0] if ranked else None


def outline(head: Rows, every: Callable[[], Iterable[Sequence[str]]], place: object, *, is_told: bool) -> Outline:
    """From the first rows and, where those leave doubt, all of them. `is_told`: the user has said where to start."""
    rows = [[cell.strip() for cell in row] for row in head]

    def recurs(at: int) -> bool:
        cells = set(rows[at]) - {""}
        return any(number > at and not cells.isdisjoint(map(str.strip, row)) for number, row in enumerate(every()))

    found = Outline()
    # Numbered headings are the surer sign, since a title may read "Baskets".
    for at, row in sorted(enumerate(rows[:10]), key=lambda each: not _numbered_run(each[1])):
        if any(row) and (span := _heading(row, _filled(rows[at + 1 :], row), place, is_told=is_told or at > 0)):
            if at and any(map(recurs, range(at))):
                continue
            found = Outline(at + 1, tuple(head[at]), *span, left_out=_titles(rows[:at]) + _beside(row, *span))
            break
    if not found.heading and not is_told:
        found = _below_title(rows, recurs, place)
    below = _filled(rows[found.skipped :], [cell.strip() for cell in found.heading])
    if not found.heading and not is_told:
        _refuse_table(below, lambda: recurs(found.skipped), place)
    return _within(found, below, place, is_told=is_told)


def of_columns(names: Sequence[str], rows: Rows) -> Outline:
    """For a table whose columns have names already."""
    rows = _filled([[cell.strip() for cell in row] for row in rows], ())
    span = _numbered_run(names)
    found = Outline(0, (), *span, left_out=_beside(names, *span)) if span and span[1] - span[0] > 1 else Outline()
    return _within(found, rows, "The source", is_told=True)


def _within(found: Outline, rows: Rows, place: object, *, is_told: bool) -> Outline:
    """What the baskets' own rows show."""
    if found.heading and found.last and rows and all(len(row) == len(found.heading) + 1 for row in rows):
        found = replace(found, first=found.first + 1, last=found.last + 1)  # R's write.table leaves row names unnamed.
    rows = [row[found.first : found.last] for row in rows]
    while not found.first and (label := _label(rows, place, is_told=is_told)):
        said = f"column {len(found.labels) + 1} ({listed([row[0] for row in rows[:3]])}), which holds no items"
        found = replace(found, labels=(*found.labels, label), left_out=(*found.left_out, said))
        rows = [row[1:] for row in rows]
    return replace(found, is_padded=_is_padded(rows))


def _heading(row: Sequence[str], below: Rows, place: object, *, is_told: bool) -> tuple[int, int | None] | None:
    """If the row is a header, the cells that it says are items."""
    if not below:
        return None
    seen = {cell for each in below for cell in each}
    named = [at for at, cell in enumerate(row) if cell]
    if not (span := _numbered_run(row)):
        last, tails = row[named[-1]], [cell for each in below for cell in each[named[-1] :]]
        has_lists = len(tails) == len(below) == len({each[0] for each in below}) and any(map(_LISTING.search, tails))
        is_plural = len(named) == 1 or last.lower().endswith(("s", "t"))
        is_named = (_ITEMS.fullmatch(last) and (is_plural or has_lists)) or (len(row) == 2 and _has_index(row, below))
        return (named[-1], None) if is_named and len(named) < 4 and seen.isdisjoint(set(row) - {""}) else None
    cells = [cell for each in below for cell in each[span[0] + (len(each) == len(row) + 1) :] if cell]
    prefix = _parts(row[span[0]])[0]
    is_even = all(len(each) in (len(row), len(row) + 1) for each in below)
    if not is_even and any(any(each[len(row) :]) for each in below):
        return None
    if prefix:
        is_known = _HEADING.fullmatch(prefix) or (is_even and span[1] - span[0] > 2)
        return span if is_known and not any(_parts(cell)[0] == prefix for cell in cells) else None
    if 2 * sum(bool(_WHOLE.fullmatch(cell)) for cell in cells) < len(cells):
        return span if span[1] - span[0] > 1 or row[span[0]] == "0" else None
    # The items are numbers too. pandas counts from 0, fills every row, and writes a column that has gaps as floats.
    if row[span[0]] != "0" or not is_even or span[1] != len(row):
        return None
    if span[0] or any(cell.endswith(".0") for cell in cells) or (len(below) > 1 and set(row).isdisjoint(cells)):
        return span
    if not is_told:
        raise InputError(
            f"{place}: the first row ({listed(row, 4)}) could be a header. If it is, add --skip-rows 1; {_AS_IT_IS}."
        )
    return None


def _has_index(row: Sequence[str], below: Rows) -> bool:
    """pandas and R leave a blank corner above the numbers of the rows."""
    return not row[0] and all(each[0].isdigit() for each in below)


def _numbered_run(row: Sequence[str]) -> tuple[int, int] | None:
    """The cells that read as 1, 2, 3 or 0, 1, 2 after the same word, if no more than a few others stand beside them."""
    parts = list(map(_parts, row))
    for first in (at for at, (_, number) in enumerate(parts[:5]) if number in (0, 1, at, at + 1)):
        prefix, start = parts[first]
        assert start is not None
        last = next((at for at in range(first, len(row)) if parts[at] != (prefix, start + at - first)), len(row))
        beside = [cell for cell in (*row[:first], *row[last:]) if cell]
        if not beside or (last - first > 1 and len(beside) < 5 and not any(map(_WHOLE.fullmatch, beside))):
            return first, last
    return None


def _parts(cell: str) -> tuple[str | None, int | None]:
    found = _NUMBERED.fullmatch(cell) if len(cell) < 40 else None
    return (found[1], int(found[2])) if found else (None, None)


def _below_title(rows: Rows, recurs: Callable[[int], bool], place: object) -> Outline:
    """A title is known by the blank row below it. Without one it could be a basket of some rare item."""
    first = [cell for cell in rows[0] if cell]
    is_phrase = len(first) == 1 and " " in first[0]
    gap = next((at for at, row in enumerate(rows[:6]) if not any(row)), 0)
    is_set_apart = gap > 0 and any(map(any, rows[gap:])) and all(map(any, rows[gap + 3 : -3]))
    is_titled = any(_TITLE.search(cell) and not _WHOLE.fullmatch(cell) for cell in first[:1])
    if not (is_phrase or is_titled or (is_set_apart and len(first) == 1)) or not any(map(any, rows[1:])) or recurs(0):
        return Outline()
    if is_set_apart and (is_phrase or is_titled) and not any(map(recurs, range(1, gap))):
        return Outline(gap + 1, left_out=_titles(rows[:gap]))
    if not is_titled and all(sum(map(bool, row)) < 2 for row in rows):
        return Outline()
    raise InputError(
        f"{place}: the first row ({listed(first, 4)}) could be a title, as nothing in it comes again. "
        f"If it is, pass over it with --skip-rows 1, or more; {_AS_IT_IS}."
    )


def _refuse_table(rows: Rows, first_recurs: Callable[[], bool], place: object) -> None:
    first, *rest = rows or [[]]
    if len(rest) < 2 or len(first) < 2 or not all(first[1:]) or any(len(row) != len(first) for row in rest):
        return
    is_onehot = all(_MARK.fullmatch(cell) for row in rest for cell in row[1:])
    counts = Counter(cell for row in rest for cell in row if cell)
    has_repeats = len(rest) >= _ENOUGH_ROWS and all(any(counts[cell] > 1 for cell in row) for row in rest)
    is_like_a_header = is_onehot or has_repeats or _has_index(first, rest) or any(map(_COLUMN_NAME.fullmatch, first))
    if is_like_a_header and not header.is_all_numbers(first) and not first_recurs():
        remedy = "a column for each item, use --layout onehot" if is_onehot else "sales lines, use --basket and --item"
        raise InputError(
            f"{place}: the first row ({listed(first, 4)}) looks like a header. For {remedy} in place of "
            f"--layout list. If it heads lists, add --skip-rows 1; {_AS_IT_IS}."
        )


def _label(rows: Rows, place: object, *, is_told: bool) -> str | None:
    """A pattern for the first cells, if they are the rows' numbers, dates or sizes."""
    firsts, others = [row[0] for row in rows if row], [cell for row in rows for cell in row[1:] if cell]
    if len(firsts) < 2 or len(firsts) < len(rows) or not others or not all(re.search(r"\d", cell) for cell in firsts):
        return None
    if len(patterns := {re.sub(r"\d+", r"\\d+", re.escape(cell)) for cell in firsts}) > 1:
        return None
    pattern, sizes = patterns.pop(), [str(sum(cell not in ("", *NULL_WORDS) for cell in row[1:])) for row in rows]
    is_numbered = pattern == r"\d+" and all(int(cell) == int(firsts[0]) + at for at, cell in enumerate(firsts))
    if 2 * sum(bool(re.fullmatch(pattern + r"(\.0)?", cell)) for cell in others) < len(others):
        is_unique = len(set(firsts)) == len(firsts) and set(firsts).isdisjoint(others)
        is_keyed = not is_unique and len(set(firsts)) > 1 and firsts != sizes
        if is_keyed and not is_told and all(len(row) == 2 and row[1] for row in rows):
            raise InputError(
                f"{place} looks like sales lines with no header. Add a first row that names its two columns, and give "
                "them as --basket and --item. If each row is a basket, say so with --skip-rows 0."
            )
        is_date = pattern.count(r"\d+") > 2
        return pattern if firsts == sizes or is_date or (is_unique and (is_numbered or len(rows) > 2)) else None
    if len(rows) < _ENOUGH_ROWS:
        return None
    if is_numbered and int(firsts[0]) < 2 and not is_told:
        raise InputError(
            f"{place}: the first column counts {listed(firsts[:3])} and so on. If it numbers the rows, delete it, or "
            "add a header such as id,item1,item2. If it holds items, say so with --skip-rows 0."
        )
    return pattern if firsts == sizes and len(set(sizes)) > 1 else None


def _is_padded(rows: Rows) -> bool:
    """Whether NA and the like fill out short rows. Where it comes before an item, or blanks do that, it is one."""
    if len({len(row) for row in rows}) != 1 or not all(row and row[-1] for row in rows):
        return False
    flags = [[cell in NULL_WORDS for cell in row] for row in rows]
    return len(rows[0]) > 1 and all(each == sorted(each) for each in flags)


def _refuse_spmf(lines: Sequence[str], place: object) -> None:
    lines = [line for line in lines if line[0] not in "#%@"]
    for pattern, what in ((r".* -1( -2)?|.* -2", "sequences"), (r"[\d ]+:[\d.]+:[\d. ]+", "baskets with utilities")):
        if lines and all(re.fullmatch(pattern, line) for line in lines):
            raise InputError(
                f"{place} holds {what} in SPMF's format, which basketry does not read. "
                "Save one basket to a row, with its items alone."
            )


def _filled(rows: Rows, heading: Sequence[str]) -> Rows:
    return [row for row in rows if any(row) and list(row) != list(heading)]


def _rows_split(lines: Sequence[str], delimiter: str) -> int:
    return (
        sum(len(row) > 1 for row in header.split(lines, delimiter)) if any(delimiter in line for line in lines) else 0
    )


def _titles(rows: Rows) -> tuple[str, ...]:
    return tuple(f"the title {', '.join(filter(None, row))!r}" for row in rows if any(row))


def _beside(row: Sequence[str], first: int, last: int | None) -> tuple[str, ...]:
    return tuple(f"the column {cell}" for cell in (*row[:first], *row[last or len(row) :]) if cell)
