"""Text files and workbooks, whose cells have no types, loaded into one table of text."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import StatementError, blaming
from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.sources import delimited, header, paths, workbook
from pipeline.sources.columns import (
    RAW,
    Needs,
    Table,
    Usage,
    check_present,
    check_unique,
    fold,
    tidy,
)
from pipeline.statements import Sql, name, sql


@dataclass(frozen=True)
class _TextFile:
    path: Path
    shape: delimited.Shape
    # A regular copy, where one has been written already.
    copy: Path | None = None


def load(
    engine: DuckDB, files: Sequence[Path], options: SourceOptions, needs: Needs, usage: Usage
) -> tuple[Table, list[str]] | None:
    """Copy the needed columns of text files and workbooks into a table, as text. Also gives every column's name."""
    wanted = [] if options.query else [each for _, each in needs.named]
    found = [each for at, path in enumerate(files) if (each := _inspect(engine, at, path, options, needs, wanted))]
    if not found:
        return None
    shapes = {file.shape: file.path for file in reversed(found)}
    every = list({fold(each): each for shape in reversed(shapes) for each in shape.columns}.values())
    used = usage.mentioned | {fold(each) for _, each in needs.named}
    for shape, path in reversed(shapes.items()):
        _check_header(path, shape, needs, wanted)
        asked = [("The source", each) for each in every if fold(each) in used]
        check_present([*(() if options.query else needs.named), *asked], shape.columns, path)
    check_unique(used, every)
    kept = needs.among(every, usage.mentioned, takes_all=usage.selects_all) or every[:1]
    kind = "VARCHAR[]" if needs.is_ragged else "VARCHAR"
    empty = [sql("CAST(NULL AS $kind) AS $each", kind=Sql(kind), each=name(each)) for each in kept]
    engine.create(RAW, sql("SELECT $columns LIMIT 0", columns=empty))
    for _, run in itertools.groupby(found, key=lambda file: (file.shape, bool(file.copy))):
        _append(engine, list(run), kept, options, needs.first_rows)
    if not engine.rows(sql("FROM $raw LIMIT 1", raw=name(RAW)), is_shown=False):
        return None
    if not options.where and not options.query:
        _check_total(engine, needs, found[-1].path)
    doubts_points = any(shape.delimiter == ";" for shape in shapes)
    return Table(RAW, dict.fromkeys(kept, kind), doubts_points), every


def _inspect(
    engine: DuckDB, at: int, path: Path, options: SourceOptions, needs: Needs, wanted: Sequence[str]
) -> _TextFile | None:
    if paths.format_of(path) == "workbook":
        copy = engine.scratch / f"sheet{at}.csv"
        shape = workbook.regularise(path, options, needs, wanted, copy, engine.spare_memory)
        return _TextFile(path, shape, copy) if shape else None
    shape = delimited.inspect(path, options, needs, wanted)
    return _TextFile(path, shape) if shape else None


def _check_header(path: Path, shape: delimited.Shape, needs: Needs, wanted: Sequence[str]) -> None:
    names = shape.header or ()
    if header.is_all_numbers(names) and not needs.allows_numbers_as_names and not header.has_columns([names], wanted):
        raise InputError(
            f"{path} starts with a row of numbers, so it seems to have no header. Add a first row that names the "
            "columns or, if each row is a basket, use --layout list."
        )


def _check_total(engine: DuckDB, needs: Needs, path: Path) -> None:
    """A spreadsheet's row of totals would pass for the largest customer, or for a basket with every item."""
    for key in needs.identifiers[:1]:
        query = sql("SELECT trim($key) FROM $raw ORDER BY rowid DESC LIMIT 1", key=name(tidy(key)), raw=name(RAW))
        ((last,),) = engine.rows(query, is_shown=False)
        if re.fullmatch(r"(?i)(grand )?totals?:?", last or ""):
            raise InputError(
                f"The last row of {path} looks like a row of totals: its {key} is {last!r}. Delete it, or say which "
                f"""rows count, as in --where "{key} <> '{last}'"."""
            )


def _append(
    engine: DuckDB, files: Sequence[_TextFile], kept: Sequence[str], options: SourceOptions, most: int | None
) -> None:
    shape = files[0].shape
    folded = set(map(fold, kept))
    wanted = [each for each in shape.columns if fold(each) in folded]

    limit = sql(" LIMIT $most", most=most) if most else sql("")

    def append(regular: Sequence[Path], shape: delimited.Shape) -> None:
        engine.append(RAW, sql("BY NAME\n$rows$limit", rows=delimited.select(regular, shape, wanted), limit=limit))

    if delimited.is_regular(shape, options) and not files[0].copy:
        try:
            return append([file.path for file in files], shape)
        except StatementError:
            pass
    copy = engine.scratch / "regular.csv"
    for file in files:
        with blaming(f"Cannot read {file.path}"):
            append([file.copy or copy], shape if file.copy else delimited.regularise(file.path, shape, options, copy))
        (file.copy or copy).unlink()
    return None
