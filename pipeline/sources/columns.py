"""Column names as people write them, and the checked table that every source becomes."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.statements import Sql, aliased, all_of, name, sql
from pipeline.text import fold, listed, suggestion, tidy

# The working tables that a source goes through: as it was loaded, and after `--query` and `--where`.
RAW, INPUT = "raw", "input"
# In a source of files, the column that gives a row's file by its place in the listing.
FILE = "(file number)"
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
class Needs:
    """What a command wants from its source."""

    # Each column that the user named, with the option that named it.
    named: Sequence[tuple[str, str]] = ()
    # Columns that are wanted if the source has them, since a lookup table might join on them.
    if_present: Sequence[str] = field(default=(), kw_only=True)
    # Of the named, the ones that together name a basket or a row.
    key: Sequence[str] = ()
    # And those within whose values the key names one, such as a store.
    within: Sequence[str] = ()
    # The ones that identify things, the key among them, and so must stay as typed, to the last digit.
    identifiers: Sequence[str] = ()
    # The ones that should stay as typed too, but tell nothing apart.
    captions: Sequence[str] = ()
    # New columns, each with the option that defines it and its SQL.
    derived: dict[str, tuple[str, str]] = field(default_factory=dict)
    # Rows are sales lines, several to a key. Those of these columns that hold a basket's facts must be on every line.
    are_lines: bool = False
    basket_facts: Sequence[str] = ()
    # Lines are added up, or stored, so one that is in two files would count twice.
    sums_lines: bool = False
    # The user has said that a key means one basket, whatever files it is in.
    trusts_key: bool = False
    # Any column that is called like a quantity, since it tells returns.
    wants_quantity: bool = False
    # As --returns has it: drop, keep or None.
    returns: str | None = None
    # The first column, where a table has the names of its rows.
    wants_first: bool = False
    wants_the_rest: bool = False
    # No header: each row is a list of items.
    is_ragged: bool = False
    # Columns may be named by item codes, and have totals. In any other table, a first row of numbers is data.
    is_pivot: bool = False
    # Every cell names something, as in a hierarchy. So do the folders called column=value that its file is in.
    is_all_names: bool = False
    # For a look at the source's shape: so many rows are enough.
    first_rows: int | None = None

    @property
    def columns(self) -> list[str]:
        return [each for _, each in self.named]

    @property
    def wanted(self) -> set[str]:
        """Folded."""
        return set(map(fold, [*self.columns, *self.if_present]))

    def among(self, columns: Iterable[str], mentioned: Iterable[str] = (), *, takes_all: bool = False) -> list[str]:
        """Those of the columns that are needed, by the command or by SQL that mentions them."""
        wanted = {*mentioned, *self.wanted}
        return [
            each
            for at, each in enumerate(columns)
            if takes_all
            or self.wants_the_rest
            or self.is_ragged
            or fold(each) in wanted
            or (self.wants_first and (at == 0 or each == PANDAS_INDEX))
            or (self.wants_quantity and is_quantity(each))
        ]


@dataclass(frozen=True)
class Usage:
    """What the user's SQL does with the source's columns: their folded names, by what is done with them."""

    mentioned: Set[str] = frozenset()
    as_text: Set[str] = frozenset()
    as_number: Set[str] = frozenset()
    as_date: Set[str] = frozenset()
    # Added or subtracted, which suits numbers and dates alike.
    as_either: Set[str] = frozenset()
    # For each alias in a query, the column that it renames.
    renamed: dict[str, str] = field(default_factory=dict)
    selects_all: bool = False

    @property
    def as_quantity(self) -> Set[str]:
        return self.as_number | self.as_date | self.as_either

    def origins(self, columns: Iterable[str]) -> set[str]:
        """The columns, and those that a query renames to them."""
        found = {fold(column) for column in columns}
        while new := {self.renamed[column] for column in found & self.renamed.keys()} - found:
            found |= new
        return found


@dataclass(frozen=True)
class Rows:
    """A query, and the names and types of its columns."""

    query: Sql
    types: dict[str, str]
    # For a column that the user's SQL sees as numbers or dates: a further column that holds it as typed.
    as_typed: dict[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """Those that the user knows of."""
        return [each for each in self.types if each != FILE]

    def typed_as(self, column: str) -> Sql:
        """The column as it was typed."""
        found = find(column, self.types)
        return name(self.as_typed.get(found, found))

    def type_of(self, column: str) -> str:
        """The type of that."""
        found = find(column, self.types)
        return "VARCHAR" if found in self.as_typed else self.types[found]

    def picks(self, columns: Iterable[str]) -> list[Sql]:
        """A SELECT list that gives these of its columns as they were typed."""
        return [aliased(name(self.as_typed.get(each, each)), each) for each in columns]


@dataclass(frozen=True)
class Part:
    """Some of a source's rows, as they were loaded: the files that are alike, or all of a frame or a table."""

    rows: Rows
    # Every column, for messages, whether or not it was loaded.
    every: list[str]
    # Its cells have no types of their own.
    is_text: bool = False
    # Each row's file, by its place in the listing.
    file: Sql | None = None
    # The columns that its files' paths give: each one's value and type.
    from_paths: dict[str, tuple[Sql, str]] = field(default_factory=dict)
    signs: Callable[[], Set[str]] = frozenset


@dataclass(frozen=True)
class Selection:
    """Rows, the tests that they must pass, and the expression for each derived column."""

    rows: Rows
    tests: Sequence[Sql]
    derived: Mapping[str, Sql]
    # Whether the derived columns cost more to work out at each reading than to copy once.
    is_slow: bool

    def select(self, picks: Sequence[Sql], tests: Sequence[Sql] = ()) -> Sql:
        """The rows are called `source`, since conditions and amounts may select from it too."""
        scope = "WITH given AS NOT MATERIALIZED ($rows),\nsource AS NOT MATERIALIZED (SELECT * FROM given)"
        query = scope + "\nSELECT $picks\nFROM source\nWHERE $tests"
        return sql(query, rows=self.rows.query, picks=picks, tests=all_of(tests))


@dataclass(frozen=True)
class Table:
    """A source's rows, after `--query` and `--where`, as a working table or view."""

    name: str
    types: dict[str, str]
    # What the rest of the file shows of how it writes numbers: see `formats/text.py`. It is seldom needed.
    signs: Callable[[], Set[str]] = frozenset
    # Whether its cells were text, as a spreadsheet saves them.
    has_text: bool = False
    # Whether its rows are the source's, in order, so that a message can give a row's number.
    is_in_order: bool = True
    # The returns that a query would have hidden, and that were left out before it.
    returns_left_out: int = 0
    # The quantity, if a query has left it behind and returns are still among the rows.
    hidden_quantity: str | None = None
    # Every column of the source, for messages, whether or not it was loaded.
    every: Sequence[str] = ()
    # Those of them that lookup tables have added.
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
        """A query with a column of each name."""
        columns = [aliased(value, alias) for alias, value in picks.items()]
        return sql("SELECT $columns\nFROM $table", columns=columns, table=name(self.name))

    def others(self, taken: Iterable[str | None]) -> list[str]:
        """The named columns that no option has claimed."""
        folded = {fold(column) for column in taken if column}
        rest = [column for column in self.types if fold(column) not in folded and not is_unnamed(column)]
        check_unique(rest, self.types)
        return rest


def find(column: str, columns: Mapping[str, str]) -> str:
    """The column's name as the source spells it."""
    return next(each for each in columns if fold(each) == fold(column))


def is_quantity(column: str) -> bool:
    return bool(_QUANTITY.search(fold(column))) and not _OTHER_QUANTITY.search(fold(column))


def name_columns(cells: Sequence[str], where: object) -> list[str]:
    """A usable, distinct name for each cell of a header."""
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
    """What DuckDB, and so `basketry sql`, calls a column that has no name: column0, or column00 among over ten."""
    return f"column{at:0{len(str(columns - 1))}}"


def renamed(engine: Engine, query: Sql, where: object) -> Rows:
    """The query with its columns' names tidied."""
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
    folded = {fold(column) for column in columns}
    columns = [each for each in columns if each not in HIDDEN]
    for option, column in named:
        if fold(column) not in folded:
            raise InputError(
                f"{option}: {where} has no column {column!r}.{suggestion(column, columns)} "
                f"Its columns are: {listed(columns)}.{_delimiter_hint(column, columns)}"
            )
    check_unique([column for _, column in named], columns)


def check_unique(wanted: Iterable[str], columns: Iterable[str]) -> None:
    folded = {fold(column) for column in wanted}
    for column in columns:
        if _REPEATED.search(column) and fold(first := _REPEATED.sub("", column)) in folded:
            raise InputError(f"Two columns are called {first!r}, so either could be meant. Rename one.")


def _delimiter_hint(wanted: str, columns: Collection[str]) -> str:
    """A header that was not split holds the wanted name among others."""
    for column in columns if len(columns) < 3 else ():
        if found := re.search(rf"([\W_]){re.escape(fold(wanted))}\b|^{re.escape(fold(wanted))}(\W)", fold(column)):
            mark = found[1] or found[2]
            if mark != "_":
                return f" If that is several columns, add --delimiter {'space' if mark == ' ' else repr(mark)}."
    return ""
