"""Checks across a source's files: copies, exports that overlap, and basket numbers that restart in each file."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.checks.baskets import is_customer_key
from pipeline.sources.columns import FILE, Needs, Rows
from pipeline.sources.files.file import DataFile
from pipeline.sources.origins import Origin
from pipeline.statements import Sql, Value, all_of, cast, load, name, sql, where
from pipeline.text import counted, fold
from pipeline.values import NULL_WORDS, as_key, is_integer

# The names of part files, which one program wrote together, and among which it shared out the rows as it liked.
_PART_FILE = re.compile(r"part[-_.]?\d.*|data_\d+\..*|\d{6}_\d+.*|chunk[-_]?\d.*|[\da-f-]{32,}.*")
_DATE_IN_NAME = re.compile(
    r"(19|20)\d\d[-_./]?[01]\d|[0-3]\d[-_.][01]\d|(day|week|month)\W?_?\d|"
    r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)(?![b-df-hj-km-qvx-z])"
)
# Baskets are long if the first lines have at least so many to a basket.
_SAMPLE_LINES, _LONG_BASKET = 20_000, 3

# For each file: its number of rows, and then the minimum and the maximum of each of some values.
_FileStatistics = Mapping[int, Sequence[Any]]


def check(engine: Engine, origin: Origin, selected: Rows, needs: Needs) -> None:
    """Refuse copies, overlaps and restarted numbers. `selected` are the rows after `--query` and `--where`."""
    if len(origin.files) < 2:
        return
    rows, query_rows = (origin.rows, selected) if origin.rows and origin.query else (selected, None)
    key = [*needs.within, *needs.key] if needs.key else []
    if not set(map(fold, key)) <= set(map(fold, rows.columns)):  # The query has made a key of its own.
        needs, key = Needs(), []
    _FileCheck(engine, origin.files, rows, query_rows, needs, key).run()


@dataclass(frozen=True)
class _FileCheck:
    """The rows of several files, each with its file's index in the column FILE, and the checks on them."""

    engine: Engine
    files: Sequence[DataFile]
    rows: Rows
    # What --query makes of the files' rows. It may have removed an overlap.
    query_rows: Rows | None
    needs: Needs
    # All the columns that identify a basket, or a row.
    key: Sequence[str]

    def run(self) -> None:
        """Most sources are cleared at once, since their files have keys from ranges that do not overlap."""
        key = [self.rows.original(each) for each in self.key]
        statistics = self._statistics(key)
        for at, column in enumerate(key):
            ranges = [each[1 + 2 * at : 3 + 2 * at] for each in statistics.values()]
            if _are_disjoint(ranges):
                # Only a value at which one file ends, and the next starts, can be in two.
                ends = Counter(end for each in ranges for end in set(each) if end is not None)
                if shared := sorted(str(end) for end, count in ends.items() if count > 1):
                    self._check_overlap(sql("$x IN ($ends)", x=column, ends=shared))
                return
        self._check_copies(statistics)
        self._check_overlap()
        may_span_files = self.needs.trusts_key or is_customer_key(self.needs.key) or len(set(self._exports)) == 1
        if key and self.needs.are_lines and not may_span_files:
            self._check_restarts(key, statistics)

    def _statistics(self, values: Sequence[Sql], among: Sequence[int] = ()) -> _FileStatistics:
        figures = [sql("count(*)"), *(sql("min($x), max($x)", x=each) for each in values)]
        test = sql("$file IN ($among)", file=name(FILE), among=among) if among else None
        query = "SELECT $file, $figures FROM ($rows) AS source $where GROUP BY $file"
        rows = self.engine.rows(sql(query, file=name(FILE), figures=figures, rows=self.rows.query, where=where(test)))
        return {row[0]: row[1:] for row in rows}

    def _check_copies(self, statistics: _FileStatistics) -> None:
        """Refuse two files with the same rows. Each test costs more than the last, so it gets only the suspects."""
        suspects = _files_alike({file: each[:1] for file, each in statistics.items()})
        if suspects and not self.key:
            suspects = _files_alike(self._statistics([sql("hash($x)", x=name(self.rows.columns[0]))], suspects))
        if not suspects:
            return
        values = {"file": name(FILE), "rows": self.rows.query, "line": self._line_hash}
        for one, other in self.engine.rows(load("sources/checks/copied_files", files=suspects, **values)):
            raise InputError(
                f"{self.files[one]} and {self.files[other]} hold the same rows, which would count twice. Remove one, "
                f"or name the files to read.{self._if_different}"
            )

    def _check_overlap(self, *tests: Sql) -> None:
        """Refuse two files that share lines, if lines are summed. An item counts once in a basket in any case."""
        if not self.needs.sums_lines or not (overlap := self._find_overlap(*tests)):
            return
        one, other, lines, basket = overlap
        if not self.query_rows or self._most_repeats(self.query_rows, basket) > 1:
            raise InputError(
                f"{self.files[one]} and {self.files[other]} overlap: they share {counted(lines, 'line')}, as in the "
                f"basket {basket}, which would count twice. Export them so that each sale is in one."
                + self._if_different
            )

    def _find_overlap(self, *tests: Sql) -> tuple[int, int, int, str] | None:
        """Find two files that share lines which pass the tests. Give them, how many lines, and one such basket."""
        if not (self.needs.are_lines and self.key) or self.needs.trusts_key:
            return None
        query = """SELECT hash($key) AS key_hash, $basket AS basket, $file AS file, $line AS line_hash
            FROM ($rows) AS source WHERE $test"""
        engine, lines = self.engine, sql(query, line=self._line_hash, **self._bindings(*tests))
        # Where baskets are long, it pays to look first for the few that span files.
        query = "SELECT count(*), count(DISTINCT key_hash) FROM (SELECT key_hash FROM ($lines) LIMIT $most) AS sample"
        sampled_lines, sampled_baskets = engine.row(sql(query, lines=lines, most=_SAMPLE_LINES))
        if sampled_lines >= _LONG_BASKET * sampled_baskets:
            query = "SELECT key_hash FROM ($lines) AS lines GROUP BY key_hash HAVING min(file) < max(file)"
            if not (spanning := engine.create("spanning_baskets", sql(query, lines=lines))).rows:
                return None
            query = "SELECT * FROM ($lines) AS lines WHERE key_hash IN (SELECT key_hash FROM $spanning)"
            lines = sql(query, lines=lines, spanning=spanning)
        # Most sources have no line in two files, which is far quicker to see than what two files share.
        repeats = engine.create("repeated_lines", load("sources/checks/repeated_lines", lines=lines))
        pairs = engine.rows(load("sources/checks/shared_lines", lines=lines, repeats=repeats)) if repeats.rows else []
        engine.drop(repeats)
        for one, other, shared_lines, share, basket in pairs:
            # A program that deals out rows to part files often separates two lines that are alike.
            if self._exports[one] != self._exports[other] or (shared_lines > 2 and share > 0.8):
                return one, other, int(shared_lines), basket
        return None

    def _check_restarts(self, key: Sequence[Sql], statistics: _FileStatistics) -> None:
        """Give a notice if many baskets span files. Refuse them if the files are dated, and start at one number."""
        # Numbers that restart give two files the same lowest key, which is far quicker to look for than any shared one.
        ends = sorted({str(end) for each in statistics.values() for end in each[-2:] if end is not None})
        values = {"file": name(FILE), "rows": self.rows.query, "last": key[-1]}
        if not self.engine.rows(load("sources/checks/shared_keys", key=key, ends=ends or None, **values)):
            return
        groups = self.engine.rows(load("sources/checks/baskets_by_files", **self._bindings()))
        pairs = [each for each in groups if self._exports[each[0]] != self._exports[each[1]]]
        spanning = sum(baskets for _, _, baskets, _ in pairs)
        restarted = sum(baskets for one, other, baskets, _ in pairs if statistics[one][-2] == statistics[other][-2])
        if spanning * 4 <= sum(baskets for _, _, baskets, _ in groups) or (spanning < 2 and not restarted):
            return
        if not self.needs.sums_lines and self._find_overlap():
            return
        first, last, _, basket = pairs[0]
        if self.query_rows and not self._most_repeats(self.query_rows, basket):
            return
        one, other = self.files[first], self.files[last]
        finding = f"The basket {basket} is in both {one} and {other}, and many others span files too."
        if _is_dated(one) and _is_dated(other) and restarted * 2 > spanning:
            raise InputError(
                f"{finding} The numbers seem to restart in each file, which would merge unrelated baskets. Give "
                f"{self._key_with_file} or, if they really are the same baskets, add --trust basket."
            )
        self.engine.progress.notice(
            f"{finding} Each is read as one. If numbers restart in each file, give {self._key_with_file}."
        )

    def _bindings(self, *conditions: Sql) -> dict[str, Value]:
        """Give values for a statement on baskets. $test keeps lines that have a key and meet the conditions."""
        rows, tests = self.rows, list(conditions)
        for each in self.needs.key:
            test = "$x IS NOT NULL" if is_integer(rows.type_of(each)) else "$x NOT IN ($nulls)"
            tests.append(sql(test, x=_key_value(rows, each), nulls=NULL_WORDS))
        key, basket = [_key_value(rows, each) for each in self.key], _basket_name(rows, self.needs.key)
        return {"rows": rows.query, "file": name(FILE), "key": key, "basket": basket, "test": all_of(tests)}

    def _most_repeats(self, rows: Rows, basket: str) -> int:
        """Count how often the basket's commonest line is among the rows, which is 0 if they lack the basket."""
        query = "SELECT coalesce(max(n), 0) FROM (SELECT count(*) AS n FROM ($rows) WHERE $key = $basket GROUP BY $all)"
        key, columns = _basket_name(rows, self.needs.key), list(map(name, rows.columns))
        return int(self.engine.row(sql(query, rows=rows.query, key=key, basket=basket, all=columns))[0])

    @property
    def _line_hash(self) -> Sql:
        """A hash of a row that is the same in whatever format the row was saved."""
        rows, identifiers, values = self.rows, set(map(fold, self.needs.identifiers)), []
        for each in rows.columns:
            if fold(each) in identifiers and not rows.type_of(each).endswith("]"):
                values.append(_key_value(rows, each))
            elif rows.types[each] == "VARCHAR":
                values.append(sql("coalesce(CAST(TRY_CAST($x AS DOUBLE) AS VARCHAR), trim($x))", x=name(each)))
            else:
                values.append(name(each))
        return sql("hash($values)", values=values)

    @cached_property
    def _exports(self) -> list[object]:
        """The export that each file belongs to: its folder if it is a part file, and else the file itself."""
        return [file.path.parent if _PART_FILE.fullmatch(file.name) else file for file in self.files]

    @property
    def _key_with_file(self) -> str:
        return f"--basket {','.join(['filename', *self.needs.key])}"

    @property
    def _if_different(self) -> str:
        return f" If they are different sales, give {self._key_with_file}." if self.needs.are_lines and self.key else ""


def _key_value(rows: Rows, column: str) -> Sql:
    """Give a key's column as tidy text, unless it holds whole numbers, which are quicker as they are."""
    value, kind = rows.original(column), rows.type_of(column)
    return value if is_integer(kind) else as_key(value, kind)


def _basket_name(rows: Rows, key: Sequence[str]) -> Sql:
    return sql("concat_ws('|', $texts)", texts=[cast(_key_value(rows, each), "VARCHAR") for each in key])


def _files_alike(statistics: _FileStatistics) -> list[int]:
    counts = Counter(statistics.values())
    return [file for file, each in statistics.items() if counts[each] > 1]


def _are_disjoint(ranges: Iterable[Sequence[Any]]) -> bool:
    """Two ranges may share an end, as where a long table was cut into files."""
    known = sorted(tuple(each) for each in ranges if each[0] is not None)
    return all(one != other and one[1] <= other[0] for one, other in itertools.pairwise(known))


def _is_dated(file: DataFile) -> bool:
    return bool(_DATE_IN_NAME.search(str(file).lower().rpartition("/")[2] + str(file.partitions)))
