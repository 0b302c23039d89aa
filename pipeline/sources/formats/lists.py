"""Finds the baskets in a file that has one to a row, as people and programs save them.

Above them may stand a title, and a header such as `Item 1,Item 2`, pandas' `0,1,2` or R's `V1,V2`. Before a basket's
items may stand labels: its number, its date or its size. After them may come padding.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from pipeline.errors import InputError
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import header
from pipeline.sources.formats.decoding import Row
from pipeline.sources.formats.header import Cells
from pipeline.statements import Sql, sql
from pipeline.text import listed
from pipeline.values import NULL_WORDS

# Nobody types this character, so as a delimiter it leaves each line whole.
UNIT_SEPARATOR = "\x1f"
# A list as a program prints it: ['tea', 'jam'], {tea,jam}, ('tea',), frozenset({'tea'}) or c("tea", "jam").
BRACKETED = r"(?s)(?:frozenset\(|set\(|array\(|list\(|c\(|\()?[\[{]?(.*?)[\]}]?\)?"
IS_BRACKETED = r"(?s)\[.*\]|\{.*\}|(frozenset|set|array|list|c)?\(.*\)"
# Where a separator parts items, it has no space after it, and is neither a decimal comma nor the end of &amp;.
NOT_SEPARATING = r"&#?\w+;|[,;|] |\d,\d"

# The heading of one column that holds all the items, and what comes before the number in the headings of several.
_LIST_HEADING = re.compile(r"(?i)(items?|products?|articles?|skus?)(\(s\)|[ _]?list)?|itemsets?|baskets?|transactions?")
_PREFIX = re.compile(r"(?i)[\W_]*(items?|products?|prod|articles?|artikel|column|col|field|var|unnamed|[vxcf]|)[\W_]*")
_SALES_COLUMN = re.compile(
    r"(?i)(.*[ _])?(id|tid|basket|transaction|invoice|order|receipt|item|product|sku|qty|quantity)_?(id|no)?"
)
_TITLE = re.compile(r"(?i)^\s*[#%@]|:$|\b(report|export(ed)?|sales|baskets|transactions|generated|data|(19|20)\d\d)\b")
_LIST_IN_A_CELL = re.compile(r"[,;|]|^[\[{(]")
_NUMBERED = re.compile(r"(.*?)(\d+)\]?")
_WHOLE = re.compile(r"-?\d+(\.0)?")
_ONE_HOT = re.compile(r"(?i)[01](\.0)?|true|false|yes|no|")
_SPMF = {"sequences": r".* -1( -2)?|.* -2", "baskets with utilities": r"[\d ]+:[\d.]+:[\d. ]+"}
# Fewer rows could look as they do by chance.
_ENOUGH_ROWS = 8
_IF_A_BASKET = "if it is a basket, say so with --skip-rows 0"


@dataclass(frozen=True)
class ItemCells:
    """Which of a row's cells are its items."""

    # The header's cells, which come again where files were joined end to end.
    header: tuple[str, ...] = ()
    # The cells that the header gives to items, as in a slice.
    start: int = 0
    stop: int | None = None
    # What the user should be told was left out.
    left_out: tuple[str, ...] = field(default=(), compare=False)
    # For each label that no header names, a pattern that it matches.
    labels: tuple[str, ...] = ()
    is_padded: bool = False

    def items(self, cells: Sql) -> Sql:
        """An expression for the items in a row's list of cells."""
        if self.start or self.stop:
            cells = sql("$cells[$first:$last]", cells=cells, first=self.start + 1, last=self.stop or -1)
        if self.labels:
            tests = [
                sql("regexp_full_match(trim($cells[$at]), $label)", cells=cells, at=at, label=label)
                for at, label in enumerate(self.labels, 1)
            ]
            template = "CASE WHEN list_bool_and([$tests]) THEN $cells[$first:] ELSE $cells END"
            cells = sql(template, tests=tests, cells=cells, first=len(self.labels) + 1)
        return unpadded(cells) if self.is_padded else cells


def unpadded(cells: Sql) -> Sql:
    """An expression for a list without its cells of NA and the like, if it ends in one."""
    items = sql("list_filter($cells, lambda cell: trim(cell) NOT IN ($words))", cells=cells, words=NULL_WORDS)
    template = "CASE WHEN trim($cells[-1]) IN ($words) THEN $items ELSE $cells END"
    return sql(template, cells=cells, words=NULL_WORDS, items=items)


def detect_delimiter(lines: Sequence[str], file: DataFile) -> str:
    """Choose what parts the items in the first lines of a file, or refuse the file if that is in doubt."""
    lines = [line.strip() for line in lines if line.strip()]
    uncommented = [line for line in lines if line[0] not in "#%@"]
    for content, pattern in _SPMF.items():
        if uncommented and all(re.fullmatch(pattern, line) for line in uncommented):
            raise InputError(
                f"{file} holds {content} in SPMF's format, which basketry does not read. "
                "Save one basket to a row, with its items alone."
            )
    if all(re.fullmatch(IS_BRACKETED, line) for line in lines[1:] or lines):
        return UNIT_SEPARATOR
    stripped, text = [re.sub(NOT_SEPARATING, "", line) for line in lines], "".join(lines)
    counts = {each: (_n_split(lines, each), _n_split(stripped, each)) for each in header.DELIMITERS if each in text}
    if delimiter := choose_separator(counts, file, "--delimiter"):
        return delimiter
    words = [set(row) - {""} for row in header.split(list(dict.fromkeys(lines)), " ")]
    are_codes = all(re.search(r"\d", word) for row in words[1:] or words for word in row)
    if max(map(len, words)) > 1 and (file.suffix == ".dat" or are_codes or any('" "' in line for line in lines)):
        return " "
    # "whole milk" is one item. But a file of single items has nothing to mine, so its spaces may well part them.
    if max(Counter(word for row in words for word in row).values(), default=0) > 1 and not lines[-1].startswith('"'):
        raise InputError(
            f"{file} has no commas, so each row would be one item. If spaces part its items, add --delimiter space; "
            "if each row really is one item, add --delimiter ,"
        )
    return ","


def choose_separator(counts: Mapping[str, tuple[int, int]], place: object, option: str) -> str | None:
    """Choose the separator that splits the most rows, or ask for the option if another is as likely.

    Each has two counts: the rows that it splits, and those of them where it can hardly be part of a name.
    """
    ranked = sorted((each for each in counts if counts[each][0]), key=counts.__getitem__, reverse=True)
    if "\t" in ranked and 2 * counts["\t"][0] > counts[ranked[0]][0]:  # Hardly any name holds a tab.
        return "\t"
    for other in ranked[1:]:
        if counts[other] == counts[ranked[0]] or counts[other][1] > counts[ranked[0]][1]:
            raise InputError(
                f"{place}: either {ranked[0]!r} or {other!r} could part the items. Say which with {option}."
            )
    return ranked[0] if ranked else None


def sniff(
    sample: Cells, all_rows: Callable[[], Iterable[Row]], file: DataFile, *, is_start_given: bool
) -> tuple[int, ItemCells]:
    """Give the number of rows above the first basket, and the cells that are items.

    The sample decides, unless it leaves doubt. With `is_start_given`, --skip-rows has said that no title is left.
    """
    rows = [[cell.strip() for cell in row] for row in sample]

    def recurs(at: int) -> bool:
        """Whether any cell of that row is in a later row, as a basket's items are and a title is not."""
        cells = set(rows[at]) - {""}
        return any(not cells.isdisjoint(map(str.strip, row)) for _, row, _ in islice(all_rows(), at + 1, None))

    # Numbered headings are the surer sign, since a title may read "Baskets".
    for at, row in sorted(enumerate(rows[: header.TOP_ROWS]), key=lambda each: not _numbered_span(each[1])):
        baskets = [each for each in rows[at + 1 :] if any(each) and each != row]
        span = any(row) and baskets and _header_span(row, baskets, file, may_ask=not (is_start_given or at))
        if span and not any(map(recurs, range(at))):
            cells = ItemCells(tuple(sample[at]), *span, _name_titles(rows[:at]) + _name_other_columns(row, *span))
            return at + 1, _with_labels_and_padding(cells, baskets, file, may_ask=not is_start_given)
    skipped = 0 if is_start_given else _n_title_rows(rows, recurs, file)
    baskets = [row for row in rows[skipped:] if any(row)]
    if not is_start_given:
        _refuse_table(baskets, lambda: recurs(skipped), file)
    cells = ItemCells(left_out=_name_titles(rows[:skipped]))
    return skipped, _with_labels_and_padding(cells, baskets, file, may_ask=not is_start_given)


def sniff_columns(names: Sequence[str], sample: Cells) -> ItemCells:
    """Find the cells that are items in a table whose columns have names already."""
    rows = [[cell.strip() for cell in row] for row in sample]
    span, cells = _numbered_span(names), ItemCells()
    if span and span[1] - span[0] > 1:
        cells = ItemCells((), *span, _name_other_columns(names, *span))
    return _with_labels_and_padding(cells, list(filter(any, rows)), "The source", may_ask=False)


def _header_span(row: Sequence[str], below: Cells, file: DataFile, *, may_ask: bool) -> tuple[int, int | None] | None:
    """If the row is a header, give the slice of cells that it says are items."""
    if not (span := _numbered_span(row)):
        return _list_column_span(row, below)
    start, stop = span
    cells = [cell for each in below for cell in each[start + (len(each) == len(row) + 1) :] if cell]
    is_rectangular = all(len(each) in (len(row), len(row) + 1) for each in below)
    if not is_rectangular and any(any(each[len(row) :]) for each in below):
        return None
    if prefix := _split_number(row[start])[0]:
        is_likely = _PREFIX.fullmatch(prefix) or (is_rectangular and stop - start > 2)
        return span if is_likely and not any(_split_number(cell)[0] == prefix for cell in cells) else None
    if 2 * sum(bool(_WHOLE.fullmatch(cell)) for cell in cells) < len(cells):
        return span if stop - start > 1 or row[start] == "0" else None
    # The items are numbers too. pandas counts from 0, fills every row, and writes a column that has gaps as floats.
    if row[start] != "0" or not is_rectangular or stop != len(row):
        return None
    if start or any(cell.endswith(".0") for cell in cells) or (len(below) > 1 and set(row).isdisjoint(cells)):
        return span
    if may_ask:
        raise InputError(
            f"{file}: the first row ({listed(row, 4)}) could be a header. If it is, add --skip-rows 1; {_IF_A_BASKET}."
        )
    return None


def _list_column_span(row: Sequence[str], below: Cells) -> tuple[int, None] | None:
    """If the row is a header such as `TID,Items`, give the slice from its last name on."""
    named = [at for at, cell in enumerate(row) if cell]
    heading, cells = row[named[-1]], [cell for each in below for cell in each[named[-1] :]]
    has_lists = len(cells) == len(below) == len({each[0] for each in below}) and any(map(_LIST_IN_A_CELL.search, cells))
    is_plural = len(named) == 1 or heading.lower().endswith(("s", "t"))  # As in "items" and "item list".
    is_header = _LIST_HEADING.fullmatch(heading) and (is_plural or has_lists)
    is_header = is_header or (len(row) == 2 and _has_index(row, below))
    is_unique = (set(row) - {""}).isdisjoint(cell for each in below for cell in each)
    return (named[-1], None) if is_header and len(named) < 4 and is_unique else None


def _numbered_span(row: Sequence[str]) -> tuple[int, int] | None:
    """Give the slice of cells that count 1, 2, 3 or 0, 1, 2 after the same word, if only a few others are beside it."""
    parts = list(map(_split_number, row))
    for start, (prefix, first) in enumerate(parts[:5]):
        if first is not None and first in (0, 1, start, start + 1):
            stop = next((at for at in range(start, len(row)) if parts[at] != (prefix, first + at - start)), len(row))
            others = [cell for cell in (*row[:start], *row[stop:]) if cell]
            if not others or (stop - start > 1 and len(others) < 5 and not any(map(_WHOLE.fullmatch, others))):
                return start, stop
    return None


def _split_number(cell: str) -> tuple[str | None, int | None]:
    """Split a heading such as `Item 2` into its prefix and its number."""
    match = _NUMBERED.fullmatch(cell) if len(cell) < 40 else None
    return (match[1], int(match[2])) if match else (None, None)


def _has_index(row: Sequence[str], below: Cells) -> bool:
    """Whether the row has a blank corner above the numbers of the rows, as pandas and R write them."""
    return not row[0] and all(each[0].isdigit() for each in below)


def _n_title_rows(rows: Cells, recurs: Callable[[int], bool], file: DataFile) -> int:
    """Count a title's rows, and the blank one below it. Without that it could be a basket of some rare item."""
    first = [cell for cell in rows[0] if cell]
    is_phrase = len(first) == 1 and " " in first[0]
    has_title_words = bool(first and _TITLE.search(first[0]) and not _WHOLE.fullmatch(first[0]))
    blank = next((at for at, row in enumerate(rows[:6]) if not any(row)), 0)
    is_set_apart = blank > 0 and any(map(any, rows[blank:])) and all(map(any, rows[blank + 3 : -3]))
    could_be_title = is_phrase or has_title_words or (is_set_apart and len(first) == 1)
    if not could_be_title or not any(map(any, rows[1:])) or recurs(0):
        return 0
    if is_set_apart and (is_phrase or has_title_words) and not any(map(recurs, range(1, blank))):
        return blank + 1
    if not has_title_words and all(sum(map(bool, row)) < 2 for row in rows):
        return 0
    raise InputError(
        f"{file}: the first row ({listed(first, 4)}) could be a title, as nothing in it comes again. "
        f"If it is, pass over it with --skip-rows 1, or more; {_IF_A_BASKET}."
    )


def _refuse_table(rows: Cells, first_recurs: Callable[[], bool], file: DataFile) -> None:
    """Refuse rows that look like sales lines or a one-hot table, under a header."""
    first, *rest = rows or [[]]
    if len(rest) < 2 or len(first) < 2 or not all(first[1:]) or any(len(row) != len(first) for row in rest):
        return
    is_onehot = all(_ONE_HOT.fullmatch(cell) for row in rest for cell in row[1:])
    counts = Counter(cell for row in rest for cell in row if cell)
    has_repeats = len(rest) >= _ENOUGH_ROWS and all(any(counts[cell] > 1 for cell in row) for row in rest)
    is_like_a_header = is_onehot or has_repeats or _has_index(first, rest) or any(map(_SALES_COLUMN.fullmatch, first))
    if is_like_a_header and not header.is_all_numbers(first) and not first_recurs():
        remedy = "a column for each item, use --layout onehot" if is_onehot else "sales lines, use --basket and --item"
        raise InputError(
            f"{file}: the first row ({listed(first, 4)}) looks like a header. For {remedy} in place of "
            f"--layout list. If it heads lists, add --skip-rows 1; {_IF_A_BASKET}."
        )


def _with_labels_and_padding(cells: ItemCells, baskets: Cells, place: object, *, may_ask: bool) -> ItemCells:
    """Add what the baskets' own rows show. With `may_ask`, a doubt is refused, since --skip-rows would settle it."""
    if cells.header and cells.stop and all(len(row) == len(cells.header) + 1 for row in baskets):
        cells = replace(cells, start=cells.start + 1, stop=cells.stop + 1)  # R's write.table leaves row names unnamed.
    rows = [row[cells.start : cells.stop] for row in baskets]
    while not cells.start and (label := _label_pattern(rows, place, may_ask=may_ask)):
        column = f"column {len(cells.labels) + 1} ({listed([row[0] for row in rows[:3]])}), which holds no items"
        cells = replace(cells, labels=(*cells.labels, label), left_out=(*cells.left_out, column))
        rows = [row[1:] for row in rows]
    # NA and the like are padding if they fill out rows to one length. If one comes before an item, it is an item too.
    is_rectangular = len(set(map(len, rows))) == 1 and all(len(row) > 1 and row[-1] for row in rows)
    are_null = ([cell in NULL_WORDS for cell in row] for row in rows)
    return replace(cells, is_padded=is_rectangular and all(flags == sorted(flags) for flags in are_null))


def _label_pattern(rows: Cells, place: object, *, may_ask: bool) -> str | None:
    """Give a pattern for the first cells, if they are the rows' numbers, dates or sizes."""
    firsts, others = [row[0] for row in rows if row], [cell for row in rows for cell in row[1:] if cell]
    if len(firsts) < 2 or len(firsts) < len(rows) or not others or not all(re.search(r"\d", cell) for cell in firsts):
        return None
    if len(patterns := {re.sub(r"\d+", r"\\d+", re.escape(cell)) for cell in firsts}) > 1:
        return None
    pattern, sizes = patterns.pop(), [str(sum(cell not in ("", *NULL_WORDS) for cell in row[1:])) for row in rows]
    is_counter = pattern == r"\d+" and all(int(cell) == int(firsts[0]) + at for at, cell in enumerate(firsts))
    is_unlike_items = 2 * sum(bool(re.fullmatch(pattern + r"(\.0)?", cell)) for cell in others) < len(others)
    if is_unlike_items:
        is_unique = len(set(firsts)) == len(firsts) and set(firsts).isdisjoint(others)
        is_basket_key = not is_unique and len(set(firsts)) > 1 and firsts != sizes
        if is_basket_key and may_ask and all(len(row) == 2 and row[1] for row in rows):
            raise InputError(
                f"{place} looks like sales lines with no header. Add a first row that names its two columns, and give "
                "them as --basket and --item. If each row is a basket, say so with --skip-rows 0."
            )
        is_date = pattern.count(r"\d+") > 2
        return pattern if firsts == sizes or is_date or (is_unique and (is_counter or len(rows) > 2)) else None
    if len(rows) < _ENOUGH_ROWS:
        return None
    if is_counter and int(firsts[0]) < 2 and may_ask:
        raise InputError(
            f"{place}: the first column counts {listed(firsts[:3])} and so on. If it numbers the rows, delete it, or "
            "add a header such as id,item1,item2. If it holds items, say so with --skip-rows 0."
        )
    return pattern if firsts == sizes and len(set(sizes)) > 1 else None


def _n_split(lines: Sequence[str], delimiter: str) -> int:
    return sum(len(row) > 1 for row in header.split(lines, delimiter))


def _name_titles(rows: Cells) -> tuple[str, ...]:
    return tuple(f"the title {', '.join(filter(None, row))!r}" for row in rows if any(row))


def _name_other_columns(names: Sequence[str], start: int, stop: int | None) -> tuple[str, ...]:
    return tuple(f"the column {each}" for each in (*names[:start], *names[stop or len(names) :]) if each)
