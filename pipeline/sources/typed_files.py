"""Files of a format that gives its columns types: Parquet, JSON Lines and Arrow."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from pipeline.engines.duck import WORK, DuckDB
from pipeline.engines.failures import blaming
from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.sources import jsonlines, paths
from pipeline.sources.columns import (
    Needs,
    Rows,
    check_present,
    renamed,
)
from pipeline.statements import Sql, load, name, sql


def select(engine: DuckDB, kind: str, files: Sequence[Path], options: SourceOptions, needs: Needs) -> list[Rows]:
    """A query for each run of files that are alike."""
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
                every = map(whole.get_batch, range(whole.num_record_batches))
                batches = pyarrow.RecordBatchReader.from_batches(whole.schema, every)
            with blaming(f"Cannot read {path}"), engine.borrowing(batches) as rows:
                engine.create(f"arrow_{at}", rows)
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a readable Arrow IPC file ({error}). Export it again.") from None
    return sql("SELECT * FROM $table", table=name(WORK, f"arrow_{at}"))
