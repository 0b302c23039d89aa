"""The first rows of a source, and the questions that confirm a column's role in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline import values
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import Needs, SourceTable
from pipeline.sources.delivery import Delivery
from pipeline.sources.reader import first_rows_of
from pipeline.sources.source import Source
from pipeline.sources.values import numbers
from pipeline.statements import Sql, cast, name, sql

MOST_ROWS = 20_000
# Of many files, more are read until there are so many rows.
_ENOUGH_ROWS, _FILE_COUNTS = 10_000, (1, 16, 256)
_DATE = (
    r"(?i)([a-z]+,? +)?(\d{1,4}[-/. ]+\w{1,9}[-/., ]+\d{1,4}|[a-z]{3,9}[-/. ]+\d\w{0,3}[-/., ]+\d{2,4})([T, ].*)?"
    r"|(19|20)\d{6}|[34]\d{4}(\.\d+)?"
)
_TIME_OF_DAY = r"([T ,]+\d\d?:\d\d.*|^(\d{5})\.\d+)$"


@dataclass(frozen=True)
class SourceSample:
    engine: DuckDB
    table: SourceTable
    rows: int
    decimal: str | None
    _answers: dict[Sql, float] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """The columns that have one value in each row."""
        return [each for each, kind in self.table.types.items() if not values.is_nested(kind)]

    @property
    def name(self) -> Sql:
        return name(self.table.name)

    def text(self, column: str) -> Sql:
        """Give a column as tidy text, which is null where it is missing."""
        return values.as_present_key(name(column), self.table.type_of(column), values.NULL_WORDS)

    def day(self, column: str) -> Sql:
        """Give text that is the same for all times of a day. It is not parsed, as few rows may leave that in doubt."""
        return sql(r"regexp_replace($text, $time, '\2')", text=self.text(column), time=_TIME_OF_DAY)

    def number(self, column: str) -> Sql | None:
        """Give a column as numbers, or None unless most of its values are numbers."""
        number: Sql | None = cast(name(column), "DOUBLE") if values.is_number(self.table.type_of(column)) else None
        if self.table.type_of(column) == "VARCHAR":
            spelling = numbers.spelling(self.engine, self.table.name, self.table.find(column), has_few_values=True)
            mark = self.decimal or ("," if "comma" in spelling.styles else ".")
            number = cast(numbers.convert(spelling, mark), "DOUBLE")
        return number if number and self.share_filled(number) > self.share_filled(self.text(column)) / 2 else None

    def is_date(self, column: str) -> bool:
        test = sql("regexp_full_match($text, $pattern)", text=self.text(column), pattern=_DATE)
        return self.table.type_of(column).startswith(("DATE", "TIMESTAMP")) or self.share(test) > 0.9

    def share(self, test: Sql) -> float:
        """Give the share of the rows that pass a test, of those for which it is not null."""
        return self._figure(sql("SELECT avg(CAST($test AS INTEGER)) FROM $rows", test=test, rows=self.name))

    def share_filled(self, value: Sql) -> float:
        return self.share(sql("($value IS NOT NULL)", value=value))

    def distinct(self, *key: Sql) -> int:
        """Count the different keys, among those that have all their parts."""
        return int(self._figure(sql("SELECT count(*) FROM ($groups)", groups=self._groups(key, sql("1")))))

    def share_with_one(self, key: Sequence[Sql], value: Sql) -> float:
        """Give the share of the keys whose rows have no two different values."""
        test = sql("count(DISTINCT $value) < 2", value=value)
        return self._figure(sql("SELECT avg(CAST(figure AS INTEGER)) FROM ($rows)", rows=self._groups(key, test)))

    def filled_lines(self, key: Sequence[Sql], value: Sql) -> Mapping[int, int]:
        """Count the keys that have several rows, by whether 0, 1, or 2 or more of those have the value."""
        filled = sql("CASE WHEN count(*) > 1 THEN least(count($value), 2) END", value=value)
        query = "SELECT figure, count(*) FROM ($groups) WHERE figure IS NOT NULL GROUP BY figure"
        return {0: 0, 1: 0, 2: 0} | dict(self.engine.rows(sql(query, groups=self._groups(key, filled))))

    def are_alike(self, one: Sql, other: Sql) -> bool:
        """Whether two columns divide the rows in the same way, as an order's id and its number do."""
        return self.distinct(one) == self.distinct(other) == self.distinct(one, other)

    def values_of(self, value: Sql) -> list[str]:
        """List a column's values, the commonest first."""
        query = "SELECT $value AS x FROM $rows GROUP BY ALL HAVING x IS NOT NULL ORDER BY count(*) DESC, x"
        return [each for (each,) in self.engine.rows(sql(query, value=value, rows=self.name))]

    def _groups(self, key: Sequence[Sql], figure: Sql) -> Sql:
        query = "SELECT $figure AS figure FROM $rows WHERE $is_whole GROUP BY $key"
        is_whole = sql("list_count([$parts]) = $count", parts=[cast(each, "VARCHAR") for each in key], count=len(key))
        return sql(query, figure=figure, rows=self.name, is_whole=is_whole, key=key)

    def _figure(self, query: Sql) -> float:
        if query not in self._answers:
            self._answers[query] = self.engine.row(query)[0] or 0
        return self._answers[query]


def take(workspace: Workspace, source: Source, needs: Needs) -> SourceSample:
    """Read the first rows of the first files."""
    needs = replace(needs, first_rows=MOST_ROWS)
    is_of_files = bool(source.paths) and not source.table
    for count in _FILE_COUNTS:
        delivery = Delivery(lambda stamps, count=count: set(sorted(stamps)[:count]), date=None)  # type: ignore[misc]
        is_last = count == _FILE_COUNTS[-1]
        try:
            table = first_rows_of(workspace, replace(source, delivery=delivery) if is_of_files else source, needs)
        except InputError:
            if delivery.is_partial and not is_last:  # The first files may be empty.
                continue
            raise
        (rows,) = workspace.engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
        if rows >= _ENOUGH_ROWS or not delivery.is_partial:
            break
    return SourceSample(workspace.engine, table, rows, source.notation.decimal)
