"""Files that hold the same rows, and keys that mean one basket in one file and another in the next."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import FILE, Needs, Rows, fold
from pipeline.sources.files.file import DataFile
from pipeline.sources.values.text import NULL_WORDS, as_key
from pipeline.statements import Sql, load, name, sql

# Baskets that span files are looked for among those of so many lines. A cause that matters is true of many.
_SAMPLE = 50_000
# One program wrote these together, and shared out its rows as it liked.
_PART = re.compile(r"part[-_.]?\d.*|data_\d+\..*|\d{6}_\d+.*|chunk[-_]?\d.*|[\da-f-]{32,}.*")
_DATED = re.compile(
    r"(19|20)\d\d[-_./]?[01]\d|[0-3]\d[-_.][01]\d|(day|week|month)\W?_?\d|"
    r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)(?![b-df-hj-km-qvx-z])"
)
_PERSON = re.compile(r"customer|client|household|member|user|card|account|shopper|person|patient|visitor|mail")


def check(engine: Engine, rows: Rows, files: Sequence[DataFile], needs: Needs) -> None:
    """`needs` names no key where a query stands between the files and the command."""
    key = [*needs.within, *needs.key] if needs.key else []
    values = {"file": name(FILE), "rows": rows.query, "line": _fingerprint(rows, needs)}
    if key:
        spans = _spans(engine, rows, [rows.typed_as(each) for each in key])
        if any(_are_apart(span[at : at + 2] for span in spans.values()) for at in range(1, 2 * len(key), 2)):
            return
    # Each test is dearer than the last, so only files that have passed for copies so far are given it.
    alike = _alike({file: span[:1] for file, span in (spans if key else _spans(engine, rows, [])).items()})
    if alike and not key:
        alike = _alike(_spans(engine, rows, [sql("hash($x)", x=name(rows.columns[0]))], alike))
    for one, other in engine.rows(load("sources/checks/copied_files", files=alike, **values)) if alike else ():
        raise InputError(
            f"{files[one]} and {files[other]} hold the same rows, which would count twice. Remove one, or name "
            f"the files to read.{_if_different(needs)}"
        )
    if not (needs.are_lines and key):
        return
    # Where files share many baskets, the first or the last of some file is among them.
    probes, ends = [rows.typed_as(each) for each in key], {end for span in spans.values() for end in span[-2:]}
    shared = load(
        "sources/checks/shared_keys",
        key=probes,
        last=probes[-1],
        ends=sorted(map(str, ends - {None})) or [None],
        **values,
    )
    if engine.rows(shared):
        parts = [as_key(rows.typed_as(each), rows.type_of(each)) for each in key]
        one_in = max(1, sum(span[0] for span in spans.values()) // _SAMPLE)
        query = load(
            "sources/checks/sampled_baskets", key=parts, probes=probes, one_in=one_in, null_words=NULL_WORDS, **values
        )
        _check_baskets(engine, engine.rows(query), {file: span[-2] for file, span in spans.items()}, files, needs)


def _spans(engine: Engine, rows: Rows, of: Sequence[Sql], among: Sequence[int] = ()) -> dict[int, Sequence[Any]]:
    """For each file: its number of rows, and then the least and the greatest of each value."""
    figures = [sql("count(*)"), *(sql("min($x), max($x)", x=each) for each in of)]
    test = sql("$file IN ($among)", file=name(FILE), among=among) if among else sql("true")
    found = engine.rows(load("sources/checks/file_spans", file=name(FILE), figures=figures, rows=rows.query, test=test))
    return {row[0]: row[1:] for row in found}


def _alike(figures: Mapping[int, Sequence[Any]]) -> list[int]:
    counts = Counter(figures.values())
    return [file for file, each in figures.items() if counts[each] > 1]


def _check_baskets(
    engine: Engine, found: Sequence[tuple[Any, ...]], lowest: dict[int, Any], files: Sequence[DataFile], needs: Needs
) -> None:
    places = defaultdict(list)
    for key, file, lines, fingerprint in sorted(found):
        places[key].append((file, lines, fingerprint))
    shared, same, spanning = Counter[tuple[int, int]](), defaultdict[tuple[int, int], list[str]](list), {}
    for key, held in places.items():
        for one, other in itertools.pairwise(held):
            shared[pair := (one[0], other[0])] += 1
            same[pair] += [key] * (one[1:] == other[1:])
            if _writer(files[one[0]]) != _writer(files[other[0]]):
                spanning[key] = pair
    # An item counts once in a basket, so only sums are harmed.
    for pair, keys in same.items():
        if len(keys) > 2 and len(keys) > 0.8 * shared[pair]:
            if not needs.derived:
                return
            raise InputError(
                f"{files[pair[0]]} and {files[pair[1]]} overlap: both have all the lines of the basket {keys[0]}, and "
                f"of others, which would count twice. Export them so that each sale is in one.{_if_different(needs)}"
            )
    restarts = sum(lowest[one] == lowest[other] for one, other in spanning.values())
    if len(spanning) * 4 <= len(places) or (len(spanning) < 2 and not restarts):
        return
    key, (one, other) = next(iter(spanning.items()))
    finding = f"The basket {key} is in both {files[one]} and {files[other]}, and many others span files too."
    is_dated = all(
        _DATED.search(str(files[each]).lower().rpartition("/")[2] + str(files[each].partitions))
        for each in (one, other)
    )
    if is_dated and restarts * 2 > len(spanning) and not _PERSON.search(fold(needs.key[-1])):
        raise InputError(
            f"{finding} The numbers seem to restart in each file, which would merge unrelated baskets. Give "
            f'--basket {_by_file(needs)} or, if they really are the same baskets, add --query "FROM source".'
        )
    engine.progress.notice(
        f"{finding} Each is read as one. If numbers restart in each file, give --basket {_by_file(needs)}."
    )


def _fingerprint(rows: Rows, needs: Needs) -> Sql:
    """The same for a row however it was saved."""
    identifiers, values = set(map(fold, needs.identifiers)), []
    for each in rows.columns:
        if fold(each) in identifiers and not rows.type_of(each).endswith("]"):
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
