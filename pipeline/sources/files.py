"""Files of any format, as one query over their rows."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.engines.duck import WORK, DuckDB
from pipeline.engines.failures import StatementError, blaming
from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.sources import delimited, header, jsonlines, paths, workbook
from pipeline.sources.columns import (
    RAW,
    Needs,
    Rows,
    Table,
    Usage,
    check_present,
    check_unique,
    fold,
    name_columns,
    tidy,
)
from pipeline.statements import Sql, aliased, load, name, sql


@dataclass(frozen=True)
class _TextFile:
    path: Path
    shape: delimited.Shape
    # A regular copy, where one has been written already.
    copy: Path | None = None


def load_text(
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


def typed(engine: DuckDB, kind: str, files: Sequence[Path], options: SourceOptions, needs: Needs) -> list[Rows]:
    """Files of a format that gives its columns types."""
    if kind == "parquet":
        parts = _parquet(engine, files)
    elif kind == "json":
        parts = [(path, jsonlines.select(engine, f"json_{at}", path, options)) for at, path in enumerate(files)]
    else:
        parts = [(path, _arrow(engine, at, path)) for at, path in enumerate(files)]
    found = []
    for path, query in parts:
        if query:
            with blaming(f"Cannot read {path}"):
                found.append(renamed(engine, query, path))
            check_present(() if options.query else needs.named, found[-1].columns, path)
    return found


def renamed(engine: DuckDB, query: Sql, where: object) -> Rows:
    """The query with its columns' names tidied."""
    given = list(engine.columns(query))
    columns = name_columns(given, where)
    if columns == given:
        return Rows(query, columns)
    renames = [aliased(name(old), new) for old, new in zip(given, columns, strict=True)]
    return Rows(sql("SELECT $columns FROM ($query)", columns=renames, query=query), columns)


def _inspect(
    engine: DuckDB, at: int, path: Path, options: SourceOptions, needs: Needs, wanted: Sequence[str]
) -> _TextFile | None:
    if paths.format_of(path) == "workbook":
        copy = engine.scratch / f"sheet{at}.csv"
        shape = workbook.regularise(path, options, needs, wanted, copy)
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


def _parquet(engine: DuckDB, files: Sequence[Path]) -> list[tuple[Path, Sql | None]]:
    """One query for each run of files that have the same columns, so that a missing one is not read as nulls."""
    with blaming("Cannot read the Parquet source"):
        schemas = dict(engine.rows(load("staging/parquet_schemas", files=[paths.literal(file) for file in files])))
    runs = [list(run) for _, run in itertools.groupby(files, key=lambda file: schemas.get(str(file.absolute()), file))]
    return [(run[0], sql("SELECT * FROM read_parquet([$files])", files=list(map(paths.literal, run)))) for run in runs]


def _arrow(engine: DuckDB, at: int, path: Path) -> Sql:
    import pyarrow
    import pyarrow.ipc

    try:
        with pyarrow.OSFile(str(path)) as file:
            is_stream = file.read(6) != b"ARROW1"
            file.seek(0)
            if is_stream:
                batches = pyarrow.ipc.open_stream(file)
            else:
                whole = pyarrow.ipc.open_file(file)
                batches = pyarrow.RecordBatchReader.from_batches(
                    whole.schema, map(whole.get_batch, range(whole.num_record_batches))
                )
            with blaming(f"Cannot read {path}"), engine.borrowing(batches) as rows:
                engine.create(f"arrow_{at}", rows)
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a readable Arrow IPC file ({error}). Export it again.") from None
    return sql("SELECT * FROM $table", table=name(WORK, f"arrow_{at}"))
