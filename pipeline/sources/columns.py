"""What a command needs from a source, the source's rows at each stage of reading, and the names of its columns."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.statements import Sql, aliased, name, sql
from pipeline.text import fold, listed, suggestion, tidy

# The working tables that a source goes through: as it was loaded, and after `--query` and `--where`.
RAW, INPUT = "raw", "input"
# In a source of files, this column has the index of each row's file in the listing.
FILE = "(file number)"
# The column that has the path of each row's file.
FILENAME = "filename"
# The calendar day of a row's --date.
DAY = "day (from --date)"
# Columns of the loaded sales that no message should offer.
KEY, SPELLING, SIGN = HIDDEN = ("(basket)", "(spelling)", "(sign)")
MAX_COLUMNS = 20_000
# Where pandas saves the names of its rows, in Parquet and Arrow.
PANDAS_INDEX = "__index_level_0__"
_PANDAS_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d+)?|__index_level_\d+__")
_QUANTITY = re.compile(r"quantity|qty|^units([ _]?sold)?$")
# Words that make a column the quantity of something else than the sale, as in `refunded_qty`.
_OTHER_QUANTITY = re.compile(
    r"return|refund|cancel|void|discount|promo|free|stock|inventory|on.?hand|avail|remain|back.?order|reorder|fulfill?able"
    r"|\b(min|max)|price|cost|limit|(\b|_)(per|uom|type)(\b|_)"
)
_REPEATED = re.compile(r" \(repeated in column \d+\)$")


@dataclass(frozen=True)
class Usage:
    """What the user's SQL does with the source's columns: their folded names, by what is done with them."""

    mentioned: Set[str] = frozenset()
    as_text: Set[str] = frozenset()
    as_number: Set[str] = frozenset()
    as_date: Set[str] = frozenset()
    # Those two, and the columns that are added or subtracted, which suits numbers and dates alike.
    as_number_or_date: Set[str] = frozenset()
    # For each alias in a query, the column that it renames.
    renamed: dict[str, str] = field(default_factory=dict)
    selects_all: bool = False

    def origins(self, columns: Iterable[str]) -> set[str]:
        """Give the folded names of these columns, and of those that a query renames to them."""
        names = {fold(column) for column in columns}
        while earlier := {self.renamed[column] for column in names & self.renamed.keys()} - names:
            names |= earlier
        return names


@dataclass(frozen=True)
class Needs:
    """Which columns a command needs from its source, and what it will use them for."""

    # An (option, column) pair for each column that the user named.
    named: Sequence[tuple[str, str]] = ()
    # Columns to load if the source has them, since a lookup table might join on them.
    if_present: Sequence[str] = field(default=(), kw_only=True)
    # The columns that together identify a basket or a row.
    key: Sequence[str] = ()
    # The key is unique only within each value of these columns, such as a store.
    within: Sequence[str] = ()
    # Columns that identify things, the key among them. They must stay as they were written, to the last digit.
    identifiers: Sequence[str] = ()
    # Columns such as labels, which also stay as they were written, but identify nothing.
    captions: Sequence[str] = ()
    # Columns to compute: for each new name, the option that defines it and the user's SQL.
    derived: dict[str, tuple[str, str]] = field(default_factory=dict)
    # The rows are sales lines, several to a key.
    are_lines: bool = False
    # Columns that describe a whole basket, such as its date, and so must be filled on each of its lines.
    basket_facts: Sequence[str] = ()
    # Lines are added up, or stored, so one that is in two files would count twice.
    sums_lines: bool = False
    # The user has said that a key means one basket, whatever files it is in.
    trusts_key: bool = False
    # Also load any column that is named like a quantity, since it shows which lines are returns.
    wants_quantity: bool = False
    # The value of --returns: drop, keep or None.
    returns: str | None = None
    # Also load the first column, which may hold the names of the rows.
    wants_first: bool = False
    # Load every column.
    wants_the_rest: bool = False
    # There is no header, and each row is a list of items.
    is_ragged: bool = False
    # Columns may be named by item codes, and have totals. In any other table, a first row of numbers is data.
    is_pivot: bool = False
    # Every cell is a name, as in a hierarchy. So are the values of the column=value folders that a file is in.
    is_all_names: bool = False
    # The command only wants to see the source's shape, so this many rows are enough.
    first_rows: int | None = None
    # The reader fills this in, from `--query`, `--where` and the derived columns.
    usage: Usage = field(default_factory=Usage)

    @property
    def columns(self) -> list[str]:
        return [column for _, column in self.named]

    @property
    def wanted(self) -> set[str]:
        """The folded names of the columns that the command asks for by name, or that the user's SQL mentions."""
        return {*map(fold, [*self.columns, *self.if_present]), *self.usage.mentioned}

    def to_load(self, columns: Collection[str]) -> list[str]:
        """Pick the columns that the command or the user's SQL needs. With none, the first stands for the rows."""
        needed = list(columns) if self.usage.selects_all else self.among(columns, self.usage.mentioned)
        return needed or list(columns)[:1]

    def among(self, columns: Iterable[str], mentioned: Iterable[str] = ()) -> list[str]:
        """Pick the columns that the command needs, and any with these folded names."""
        if self.wants_the_rest or self.is_ragged:
            return list(columns)
        names = {*mentioned, *map(fold, [*self.columns, *self.if_present])}
        return [
            each
            for at, each in enumerate(columns)
            if fold(each) in names
            or (self.wants_first and (at == 0 or each == PANDAS_INDEX))
            or (self.wants_quantity and is_quantity(each))
        ]


@dataclass(frozen=True)
class Rows:
    """A query, and the names and types of its columns."""

    query: Sql
    types: dict[str, str]
    # For each text column that was converted to numbers or dates: a further column that holds its original text.
    originals: dict[str, str] = field(default_factory=dict)
    # Those of them that take more than a cast to convert.
    slow_columns: Set[str] = frozenset()

    @property
    def columns(self) -> list[str]:
        """The columns that the user knows of, which leaves out FILE."""
        return [each for each in self.types if each != FILE]

    def original(self, column: str) -> Sql:
        """Give the column with its original values, before any conversion for the user's SQL."""
        column = find(column, self.types)
        return name(self.originals.get(column, column))

    def type_of(self, column: str) -> str:
        """Give the type of the column's original values."""
        column = find(column, self.types)
        return "VARCHAR" if column in self.originals else self.types[column]

    def checksum(self, engine: Engine) -> tuple[int, ...]:
        """Count the rows and sum their hashes. The result does not depend on their order."""
        query = "SELECT count(*), sum(hash(hash($columns))) FROM ($rows)"
        return engine.row(sql(query, columns=list(map(name, self.types)), rows=self.query))


@dataclass(frozen=True)
class LoadedRows:
    """Rows as a format's reader loaded them: those of files that are alike, or all of a frame or a table."""

    rows: Rows
    # Every column, for messages, whether or not it was loaded.
    every: list[str]
    # The cells are all text, as in a CSV file.
    is_text: bool = False
    # An expression for the index of each row's file in the listing.
    file: Sql | None = None
    # The columns that the files' paths give: each one's expression and type.
    from_paths: dict[str, tuple[Sql, str]] = field(default_factory=dict)
    # Finds what the rest of the file shows of its decimal mark: see `formats/text.py`. It is seldom needed.
    locale_clues: Callable[[], Set[str]] = frozenset


@dataclass(frozen=True)
class SourceTable:
    """A source's rows, after `--query` and `--where`, as a working table or view."""

    name: str
    types: dict[str, str]
    # Finds what the rest of the file shows of its decimal mark.
    locale_clues: Callable[[], Set[str]] = frozenset
    # Whether its cells were text, as a spreadsheet saves them.
    has_text: bool = False
    # Whether its rows are the source's, in order, so that a message can give a row's number.
    is_in_order: bool = True
    # How many returns were removed before --query ran, because it does not select the quantity.
    returns_left_out: int = 0
    # The quantity column, if --query does not select it and returns are still among the rows.
    hidden_quantity: str | None = None
    # Every column of the source, for messages, whether or not it was loaded.
    every: Sequence[str] = ()
    # The columns that lookup tables have added.
    looked_up: Sequence[str] = ()
    # The columns that are known to hold tidied keys.
    tidied: Set[str] = frozenset()

    @property
    def rows(self) -> Rows:
        return Rows(sql("SELECT * FROM $table", table=name(self.name)), self.types)

    def find(self, column: str) -> str:
        return find(column, self.types)

    def type_of(self, column: str) -> str:
        return self.types[self.find(column)]

    def select(self, picks: Mapping[str, Sql]) -> Sql:
        columns = [aliased(value, alias) for alias, value in picks.items()]
        return sql("SELECT $columns\nFROM $table", columns=columns, table=name(self.name))

    def others(self, taken: Iterable[str | None]) -> list[str]:
        """List the columns that have a name, apart from those that options have taken."""
        folded = {fold(column) for column in taken if column}
        rest = [column for column in self.types if fold(column) not in folded and not is_unnamed(column)]
        check_unique(rest, self.types)
        return rest


def find(column: str, columns: Mapping[str, str]) -> str:
    """Give the column's name as the source spells it."""
    return next(each for each in columns if fold(each) == fold(column))


def is_quantity(column: str) -> bool:
    return bool(_QUANTITY.search(fold(column))) and not _OTHER_QUANTITY.search(fold(column))


def name_columns(cells: Sequence[str], where: object) -> list[str]:
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{where} has {len(cells):,} columns; the limit is {MAX_COLUMNS:,}. Use one row per item.")
    names: dict[str, str] = {}
    for at, cell in enumerate(map(tidy, cells)):
        column = cell if cell and not _PANDAS_UNNAMED.fullmatch(cell) else Unnamed(cell or positional(at, len(cells)))
        if fold(column) in names:
            column = f"{column} (repeated in column {at + 1})"
        names[fold(column)] = column
    return list(names.values())


def positional(at: int, columns: int) -> str:
    """Name a column by its position, as DuckDB and so `basketry sql` do: column0, or column00 among over ten."""
    return f"column{at:0{len(str(columns - 1))}}"


def with_tidy_names(engine: Engine, query: Sql, where: object) -> Rows:
    given = engine.columns(query)
    types = dict(zip(name_columns(list(given), where), given.values(), strict=True))
    if list(types) == list(given):
        return Rows(query, types)
    renames = [aliased(name(old), new) for old, new in zip(given, types, strict=True)]
    return Rows(sql("SELECT $columns FROM ($query) AS given", columns=renames, query=query), types)


class Unnamed(str):
    """The name of a column that has none of its own, as DuckDB or pandas makes it up."""


def is_unnamed(column: str) -> bool:
    return isinstance(column, Unnamed)


def check_present(named: Iterable[tuple[str, str]], columns: Collection[str], where: object) -> None:
    """Refuse any (option, column) pair whose column is missing or ambiguous. `where` names the source."""
    folded = {fold(column) for column in columns}
    columns = [each for each in columns if each not in HIDDEN]
    for option, column in named:
        if fold(column) not in folded:
            raise InputError(
                f"{option}: {where} has no column {column!r}.{suggestion(column, columns)} "
                f"Its columns are: {listed(columns)}.{_delimiter_hint(column, columns)}"
            )
    check_unique([column for _, column in named], columns)


def check_unique(needed: Iterable[str], columns: Iterable[str]) -> None:
    """Refuse a needed column whose name the header has twice."""
    folded = {fold(column) for column in needed}
    for column in columns:
        if _REPEATED.search(column) and fold(first := _REPEATED.sub("", column)) in folded:
            raise InputError(f"Two columns are called {first!r}, so either could be meant. Rename one.")


def _delimiter_hint(missing: str, columns: Collection[str]) -> str:
    """Suggest a --delimiter if the missing name lies within a header that seems not to have been split."""
    if len(columns) > 2:
        return ""
    word = re.escape(fold(missing))
    for column in columns:
        match = re.search(rf"([\W_]){word}\b|^{word}(\W)", fold(column))
        if match and (mark := match[1] or match[2]) != "_":
            return f" If that is several columns, add --delimiter {'space' if mark == ' ' else repr(mark)}."
    return ""
