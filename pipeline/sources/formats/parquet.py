"""Reads Parquet files where they are."""

import glob
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.engines.failures import blame_input
from pipeline.sources.columns import FILE, LoadedRows, Needs, Rows, name_columns
from pipeline.sources.files import objects
from pipeline.sources.files.file import DataFile
from pipeline.sources.readers import Reader
from pipeline.statements import Sql, aliased, load, name, sql


@dataclass(frozen=True)
class ParquetSchema:
    file: DataFile
    # Where the engine can read it.
    path: Path
    # What the file calls its columns, and the names that they go by.
    originals: list[str]
    columns: list[str]
    # The same for any two files that can be read as one.
    signature: str
    # Those that hold Spark's own kind of timestamp, which is an instant though the file does not say so.
    instants: list[str]


def inspect(reader: Reader, files: Mapping[int, DataFile]) -> dict[int, ParquetSchema]:
    """Read the schema of each file, by its number."""
    local = reader.engine.local
    paths = {at: _openable_path(reader, file, local.scratch / f"file{at}.parquet") for at, file in files.items()}
    query = load("sources/formats/parquet_schemas", files=[glob.escape(str(path)) for path in paths.values()])
    with blame_input("Cannot read the Parquet source"):
        footers = {file: rest for file, *rest in local.rows(query)} if files else {}
    schemas, names = {}, dict[str, tuple[list[str], list[str]]]()
    for at, path in paths.items():
        signature, instants = footers[str(path)]
        if signature not in names:
            with blame_input(f"Cannot read {files[at]}"):
                originals = list(local.columns(sql("FROM $scan", scan=scan_of([path]))))
            names[signature] = originals, name_columns(originals, files[at])
        schemas[at] = ParquetSchema(files[at], path, *names[signature], signature, instants)
    return schemas


def scan_parts(reader: Reader, schemas: Mapping[int, ParquetSchema], needs: Needs) -> Iterator[LoadedRows]:
    """Give a part for each run of files that have the same columns, so that a missing one is not read as nulls."""
    for _, run in itertools.groupby(schemas, key=lambda number: schemas[number].signature):
        numbers = list(run)
        first, paths = schemas[numbers[0]], [schemas[each].path for each in numbers]
        kept = needs.to_load(first.columns)
        position_of = {each: at for at, each in enumerate(first.columns)}
        positions = [position_of[each] for each in kept]
        objects.fetch_columns({schemas[number].file: positions for number in numbers})
        scan, values = reader.scan_parquet(paths, first, positions)
        file = sql("[$numbers][CAST(file_index AS INTEGER) + 1]", numbers=numbers)
        if numbers[-1] - numbers[0] < len(numbers):  # With no gap, an addition is far quicker.
            file = sql("CAST(file_index AS INTEGER) + $first", first=numbers[0])
        query = sql("SELECT $picks FROM $scan", picks=[*map(aliased, values, kept), aliased(file, FILE)], scan=scan)
        if needs.first_rows:
            query = sql("$query LIMIT $most", query=query, most=needs.first_rows)
        types = dict(zip(kept, reader.engine.columns(query).values(), strict=False))
        yield LoadedRows(Rows(query, types), first.columns, file=name(FILE))


def scan_of(paths: Sequence[Path]) -> Sql:
    """Call DuckDB's reader. Statistics leave NaN out, so without `can_have_nan` a condition could lose those rows."""
    files = [glob.escape(str(path)) for path in paths]  # DuckDB expands globs itself.
    return sql("read_parquet([$files], hive_partitioning = false, can_have_nan = true)", files=files)


def _openable_path(reader: Reader, file: DataFile, copy: Path) -> Path:
    """Give the file's own path if the engine can open it, and else make `copy` an unpacked copy or a link."""
    path = file.unpacked(copy).absolute()
    if path == copy or reader.can_open(file):
        return path
    copy.unlink(missing_ok=True)
    copy.symlink_to(path)
    return copy
