"""Files that hold the same rows, and keys that mean one basket in one file and another in the next."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.checks.baskets import names_people
from pipeline.sources.columns import FILE, Needs, Rows
from pipeline.sources.files.file import DataFile
from pipeline.statements import Sql, Value, all_of, also, cast, load, name, sql
from pipeline.text import counted, fold
from pipeline.values import NULL_WORDS, as_key, is_integer

# One program wrote these together, and shared out its rows as it liked.
_PART = re.compile(r"part[-_.]?\d.*|data_\d+\..*|\d{6}_\d+.*|chunk[-_]?\d.*|[\da-f-]{32,}.*")
_DATED = re.compile(
    r"(19|20)\d\d[-_./]?[01]\d|[0-3]\d[-_.][01]\d|(day|week|month)\W?_?\d|"
    r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)(?![b-df-hj-km-qvx-z])"
)
# These show how many lines a file has of each basket.
_FIRST_LINES = 20_000


def check(engine: Engine, rows: Rows, files: Sequence[DataFile], needs: Needs, queried: Rows | None = None) -> None:
    """Refuse copies, overlaps and restarted numbers.

    `queried` is what --query makes of the files' rows. It may have removed an overlap, or made a key of its own.
    """
    if not set(map(fold, _key(needs))) <= set(map(fold, rows.columns)):
        needs = Needs()
    key = [rows.typed_as(each) for each in _key(needs)]
    spans = _spans(engine, rows, key) if key else {}
    for at in range(len(key)):
        ranges = [span[1 + 2 * at : 3 + 2 * at] for span in spans.values()]
        if _are_apart(ranges):
            # Only a value at which one file ends, and the next starts, can be in two.
            ends = Counter(end for each in ranges for end in set(each) if end is not None)
            if shared := sorted(str(end) for end, count in ends.items() if count > 1):
                _check_overlap(engine, rows, files, needs, queried, sql("$x IN ($ends)", x=key[at], ends=shared))
            return
    _check_copies(engine, rows, files, needs, spans)
    _check_overlap(engine, rows, files, needs, queried)
    is_meant_to_span = needs.trusts_key or names_people(needs.key) or len(set(map(_writer, files))) == 1
    if key and needs.are_lines and not is_meant_to_span:
        _check_restarts(engine, rows, files, needs, queried, spans)


def _key(needs: Needs) -> list[str]:
    return [*needs.within, *needs.key] if needs.key else []


def _keyed(rows: Rows, needs: Needs) -> dict[str, Value]:
    """What the statements on baskets need: the key's parts, the basket's name, and a test that a line has one."""
    texts = {each: as_key(rows.typed_as(each), rows.type_of(each)) for each in _key(needs)}
    parts = {each: rows.typed_as(each) if is_integer(rows.type_of(each)) else texts[each] for each in texts}
    tests = [
        sql(
            "$x IS NOT NULL" if is_integer(rows.type_of(each)) else "$x NOT IN ($words)",
            x=parts[each],
            words=NULL_WORDS,
        )
        for each in needs.key
    ]
    basket = sql("concat_ws('|', $texts)", texts=[cast(parts[each], "VARCHAR") for each in needs.key])
    return {
        "rows": rows.query,
        "file": name(FILE),
        "parts": list(parts.values()),
        "basket": basket,
        "test": all_of(tests),
    }


def _check_copies(
    engine: Engine, rows: Rows, files: Sequence[DataFile], needs: Needs, spans: Mapping[int, Sequence[Any]]
) -> None:
    # Each test is dearer than the last, so only files that have passed for copies so far are given it.
    alike = _alike({file: span[:1] for file, span in (spans or _spans(engine, rows, [])).items()})
    if alike and not spans:
        alike = _alike(_spans(engine, rows, [sql("hash($x)", x=name(rows.columns[0]))], alike))
    values = {"file": name(FILE), "rows": rows.query, "line": _fingerprint(rows, needs)}
    for one, other in engine.rows(load("sources/checks/copied_files", files=alike, **values)) if alike else ():
        raise InputError(
            f"{files[one]} and {files[other]} hold the same rows, which would count twice. Remove one, or name "
            f"the files to read.{_if_different(needs)}"
        )


class _Overlap(NamedTuple):
    one: DataFile
    other: DataFile
    lines: int
    # One that has such a line.
    basket: str


def _overlap(
    engine: Engine, rows: Rows, files: Sequence[DataFile], needs: Needs, among: Sql | None = None
) -> _Overlap | None:
    """Two files that have the same lines of the same baskets."""
    if not (needs.are_lines and needs.key) or needs.trusts_key:
        return None
    values = _keyed(rows, needs) | {"line": _fingerprint(rows, needs)}
    values["test"] = sql("$test$among", test=values["test"], among=also(among))
    # Where a file has many lines to a basket, it pays to look first for the few baskets that span files.
    if engine.row(load("sources/checks/has_long_baskets", most=_FIRST_LINES, **values))[0]:
        if not (
            spanning := engine.create("spanning_baskets", load("sources/checks/baskets_in_two_files", **values))
        ).rows:
            return None
        values["test"] = sql("$test AND hash($parts) IN (SELECT code FROM $spanning)", spanning=spanning, **values)
    # Most sources have no line in two files, which is far quicker to see than what two files share.
    repeats = engine.create("repeated_lines", load("sources/checks/repeated_lines", **values))
    pairs = engine.rows(load("sources/checks/shared_lines", repeats=repeats, **values)) if repeats.rows else []
    engine.drop(repeats)
    for one, other, lines, share, basket in pairs:
        # A program that deals out rows to its files often parts two lines that are alike.
        if _writer(files[one]) != _writer(files[other]) or (lines > 2 and share > 0.8):
            return _Overlap(files[one], files[other], int(lines), basket)
    return None


def _check_overlap(
    engine: Engine, rows: Rows, files: Sequence[DataFile], needs: Needs, queried: Rows | None, among: Sql | None = None
) -> None:
    """An item counts once in a basket, so an overlap harms only sums."""
    found = _overlap(engine, rows, files, needs, among) if needs.sums_lines else None
    if found and (not queried or _most_alike(engine, queried, needs, found.basket) > 1):
        raise InputError(
            f"{found.one} and {found.other} overlap: they share {counted(found.lines, 'line')}, as in the basket "
            f"{found.basket}, which would count twice. Export them so that each sale is in one.{_if_different(needs)}"
        )


def _most_alike(engine: Engine, rows: Rows, needs: Needs, basket: str) -> int:
    """How often the basket's commonest line stands among the rows, or 0 if they lack the basket."""
    lines = "SELECT count(*) AS times FROM ($rows) AS source WHERE $basket = $example GROUP BY $columns"
    query = sql(lines, example=basket, columns=list(map(name, rows.columns)), **_keyed(rows, needs))
    return int(engine.row(sql("SELECT coalesce(max(times), 0) FROM ($lines)", lines=query))[0])


def _spans(engine: Engine, rows: Rows, of: Sequence[Sql], among: Sequence[int] = ()) -> dict[int, Sequence[Any]]:
    """For each file: its number of rows, and then the least and the greatest of each value."""
    figures = [sql("count(*)"), *(sql("min($x), max($x)", x=each) for each in of)]
    test = sql("$file IN ($among)", file=name(FILE), among=among) if among else sql("true")
    found = engine.rows(load("sources/checks/file_spans", file=name(FILE), figures=figures, rows=rows.query, test=test))
    return {row[0]: row[1:] for row in found}


def _alike(figures: Mapping[int, Sequence[Any]]) -> list[int]:
    counts = Counter(figures.values())
    return [file for file, each in figures.items() if counts[each] > 1]


def _check_restarts(
    engine: Engine,
    rows: Rows,
    files: Sequence[DataFile],
    needs: Needs,
    queried: Rows | None,
    spans: Mapping[int, Sequence[Any]],
) -> None:
    # Numbers that restart give two files the same lowest key, which is far quicker to look for than any shared one.
    key, ends = [rows.typed_as(each) for each in _key(needs)], {end for span in spans.values() for end in span[-2:]}
    probe: dict[str, Value] = {"key": key, "last": key[-1], "ends": sorted(map(str, ends - {None})) or None}
    if not engine.rows(load("sources/checks/shared_keys", rows=rows.query, file=name(FILE), **probe)):
        return
    found = engine.rows(load("sources/checks/baskets_by_files", **_keyed(rows, needs)))
    pairs = [each for each in found if _writer(files[each[0]]) != _writer(files[each[1]])]
    spanning = sum(baskets for _, _, baskets, _ in pairs)
    restarts = sum(baskets for one, other, baskets, _ in pairs if spans[one][-2] == spans[other][-2])
    if spanning * 4 <= sum(baskets for _, _, baskets, _ in found) or (spanning < 2 and not restarts):
        return
    if not needs.sums_lines and _overlap(engine, rows, files, needs):
        return
    one, other, _, basket = pairs[0]
    if queried and not _most_alike(engine, queried, needs, basket):
        return
    finding = f"The basket {basket} is in both {files[one]} and {files[other]}, and many others span files too."
    is_dated = all(
        _DATED.search(str(files[each]).lower().rpartition("/")[2] + str(files[each].partitions))
        for each in (one, other)
    )
    if is_dated and restarts * 2 > spanning:
        raise InputError(
            f"{finding} The numbers seem to restart in each file, which would merge unrelated baskets. Give "
            f"--basket {_by_file(needs)} or, if they really are the same baskets, add --trust basket."
        )
    engine.progress.notice(
        f"{finding} Each is read as one. If numbers restart in each file, give --basket {_by_file(needs)}."
    )


def _fingerprint(rows: Rows, needs: Needs) -> Sql:
    """The same for a row however it was saved."""
    identifiers, values = set(map(fold, needs.identifiers)), []
    for each in rows.columns:
        if is_integer(rows.type_of(each)):
            values.append(name(each))
        elif fold(each) in identifiers and not rows.type_of(each).endswith("]"):
            values.append(as_key(rows.typed_as(each), rows.type_of(each)))
        elif rows.types[each] == "VARCHAR":
            values.append(sql("coalesce(CAST(TRY_CAST($x AS DOUBLE) AS VARCHAR), trim($x))", x=name(each)))
        else:
            values.append(name(each))
    return sql("hash($values)", values=values)


def _are_apart(ranges: Iterable[Sequence[Any]]) -> bool:
    """Two may touch, as where a long table was cut into files."""
    known = sorted(tuple(each) for each in ranges if each[0] is not None)
    return all(one != other and one[1] <= other[0] for one, other in itertools.pairwise(known))


def _writer(file: DataFile) -> object:
    return file.path.parent if _PART.fullmatch(file.name) else file


def _by_file(needs: Needs) -> str:
    return ",".join(["filename", *needs.key])


def _if_different(needs: Needs) -> str:
    return f" If they are different sales, give --basket {_by_file(needs)}." if needs.are_lines and needs.key else ""
