"""Column names as people write them, and the checked table that every source becomes."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.statements import Sql, aliased, name, sql
from pipeline.text import listed, suggestion

# The working tables that a source goes through: as it was loaded, and after `--query` and `--where`.
RAW, INPUT = "raw", "input"
MAX_COLUMNS = 20_000
_PANDAS_UNNAMED = re.compile(r"Unnamed: \d+")
_REPEATED = re.compile(r" \(repeated in column \d+\)$")


@dataclass(frozen=True)
class Needs:
    """What a command wants from its source."""

    # Each column that the user named, with the option that named it.
    named: Sequence[tuple[str, str]] = ()
    # Of those, the ones that identify things, and so must stay as typed.
    identifiers: Sequence[str] = ()
    # New columns, each with the option that defines it and its SQL.
    derived: dict[str, tuple[str, str]] = field(default_factory=dict)
    wants_the_rest: bool = False
    # No header: each row is a list of items.
    is_ragged: bool = False
    # One-hot columns may be named by item codes. In any other table, a first row of numbers is data.
    allows_numbers_as_names: bool = False
    # For a look at the source's shape: so many rows are enough.
    first_rows: int | None = None

    def among(self, columns: Iterable[str], mentioned: Iterable[str] = (), *, takes_all: bool = False) -> list[str]:
        """Those of the columns that are needed, by the command or by SQL that mentions them."""
        wanted = {*mentioned, *(fold(each) for _, each in self.named)}
        return [each for each in columns if takes_all or self.wants_the_rest or self.is_ragged or fold(each) in wanted]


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
    """A query, and the names that its columns go by."""

    query: Sql
    columns: list[str]
    # For a text column that the user's SQL sees as numbers or dates: a further column that holds it as typed.
    as_typed: dict[str, str] = field(default_factory=dict)

    def picks(self, columns: Iterable[str]) -> list[Sql]:
        """A SELECT list that gives these columns as they were typed."""
        return [aliased(name(self.as_typed.get(each, each)), each) for each in columns]


@dataclass(frozen=True)
class Table:
    """A source's rows, after `--query` and `--where`, as a working table or view."""

    name: str
    types: dict[str, str]
    # Whether 1.234 could be a thousand and more: the file is of a kind that is written where commas are decimal.
    doubts_points: bool = False

    def find(self, column: str) -> str:
        return next(each for each in self.types if fold(each) == fold(column))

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


def fold(column: str) -> str:
    return tidy(column).casefold()


def tidy(column: str) -> str:
    return unicodedata.normalize("NFC", " ".join(column.replace("\ufeff", "").replace("\0", "").split()))


def name_columns(cells: Sequence[str], where: object) -> list[str]:
    """A usable, distinct name for each cell of a header."""
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{where} has {len(cells):,} columns; the limit is {MAX_COLUMNS:,}. Use one row per item.")
    names: dict[str, str] = {}
    for position, cell in enumerate(map(tidy, cells), 1):
        column = cell if cell and not _PANDAS_UNNAMED.fullmatch(cell) else Unnamed(f"column{position}")
        if fold(column) in names:
            column = f"{column} (repeated in column {position})"
        names[fold(column)] = column
    return list(names.values())


def renamed(engine: DuckDB, query: Sql, where: object) -> Rows:
    """The query with its columns' names tidied."""
    given = list(engine.columns(query))
    columns = name_columns(given, where)
    if columns == given:
        return Rows(query, columns)
    renames = [aliased(name(old), new) for old, new in zip(given, columns, strict=True)]
    return Rows(sql("SELECT $columns FROM ($query)", columns=renames, query=query), columns)


class Unnamed(str):
    """The positional name of a column that has none of its own."""


def is_unnamed(column: str) -> bool:
    return isinstance(column, Unnamed)


def check_present(named: Iterable[tuple[str, str]], columns: Sequence[str], where: object) -> None:
    folded = {fold(column) for column in columns}
    for option, column in named:
        if fold(column) not in folded:
            raise InputError(
                f"{option}: {where} has no column {column!r}.{suggestion(column, columns)} "
                f"Its columns are: {listed(columns)}."
            )
    check_unique([column for _, column in named], columns)


def check_unique(wanted: Iterable[str], columns: Iterable[str]) -> None:
    folded = {fold(column) for column in wanted}
    for column in columns:
        if _REPEATED.search(column) and fold(first := _REPEATED.sub("", column)) in folded:
            raise InputError(f"Two columns are called {first!r}, so either could be meant. Rename one.")
