"""Telling a table from a folder of files, and copying its needed rows and columns into a working table."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from pipeline import store
from pipeline.engines.duck import DuckDB, working
from pipeline.errors import BasketryError, InputError, StatementError, lacking
from pipeline.sources.columns import FILE, RAW, Needs, Part, Rows, Usage, check_present, name_columns
from pipeline.sources.lakehouse.snapshot import METADATA_ENDINGS, Piece, Snapshot
from pipeline.sources.source import Source
from pipeline.statements import name, sql

if TYPE_CHECKING:
    import pyarrow


@dataclass(frozen=True)
class Found:
    place: str
    # delta or iceberg, which is both a module here and an extra.
    kind: str


def table_in(source: Source) -> Found | None:
    if len(source.paths) != 1:
        return None
    place = store.absolute(source.paths[0]).rstrip("/")
    if place.endswith(METADATA_ENDINGS):
        return Found(place, "iceberg")
    may_be_a_folder = not store.named_object(source.paths[0]) if store.is_remote(place) else os.path.isdir(place)
    if not may_be_a_folder:
        return None
    if store.look(f"{place}/_delta_log").type.name != "NotFound":
        return Found(place, "delta")
    is_iceberg = any(each.path.endswith(METADATA_ENDINGS) for each in store.inside(f"{place}/metadata"))
    return Found(place, "iceberg") if is_iceberg else None


def data_stamp(source: Source) -> str | None:
    """Names the last commit that changed a table's rows, which a compaction does not. None if it is no table."""
    if not (found := table_in(source)):
        return None
    with _explained(found):
        return str(_library(found).data_stamp(found.place))


def load_rows(engine: DuckDB, found: Found, source: Source, needs: Needs, use: Usage) -> tuple[Part, str]:
    """The rows, and what to call them."""
    if source.table:
        raise InputError(f"{found.place} is itself a table. Leave out --table.")
    with _explained(found):
        table: Snapshot = _library(found).snapshot(found.place)
    originals = dict(zip(name_columns(table.schema.names, found.place), table.schema.names, strict=True))
    check_present(() if source.query else needs.named, originals, found.place)
    kept = needs.among(originals, use.mentioned, takes_all=use.selects_all) or list(originals)[:1]
    columns = {each: originals[each] for each in kept}
    pieces = _chosen(engine, table, source, use, list(columns.values()))
    # Only a delivery needs to know which piece a row is from.
    whole = table.whole if len(pieces) == len(table.pieces) and not source.delivery else None
    _copy(engine, found, table, [whole] if whole else pieces, columns, needs.first_rows)
    rows = sql("FROM $raw", raw=working(RAW))
    types = dict(zip(kept, engine.columns(rows).values(), strict=False))
    skipped = f", in {len(pieces):,} of its {len(table.pieces):,} parts" * (len(pieces) < len(table.pieces))
    part = Part(Rows(rows, types), list(originals), file=name(FILE) if source.delivery else None)
    return part, table.description + skipped


def _library(found: Found) -> ModuleType:
    try:
        return import_module(f"{__package__}.{found.kind}")
    except ImportError:
        raise lacking(f"Reading the {found.kind.title()} table {found.place}", found.kind) from None


def _chosen(engine: DuckDB, table: Snapshot, source: Source, use: Usage, columns: Sequence[str]) -> list[Piece]:
    from pipeline.sources.lakehouse import pruning  # It loads sqlglot.

    pieces = pruning.remaining(engine, table, source, use)
    if delivery := source.delivery:
        definitions = repr(sorted(table.definitions[each] for each in columns))
        chosen = delivery.among({each.name: _digest(each.stamp + definitions) for each in pieces})
        pieces = [each for each in pieces if each.name in chosen]
        delivery.read = [each.name for each in pieces]
    return pieces


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _copy(
    engine: DuckDB, found: Found, table: Snapshot, pieces: Sequence[Piece], columns: dict[str, str], most: int | None
) -> None:
    import numpy as np
    import pyarrow

    from pipeline.engines.spool import to_arrow

    fields = [pyarrow.field(each, table.schema.field(original).type) for each, original in columns.items()]
    schema, failures = pyarrow.schema([*fields, pyarrow.field(FILE, pyarrow.int32())]), list[BaseException]()

    def batches() -> Iterator[pyarrow.RecordBatch]:
        try:
            with _explained(found):
                for at, piece in enumerate(pieces):
                    for batch in _counted(found, piece, list(columns.values())):
                        values = [batch[columns[each.name]].cast(each.type) for each in fields]
                        yield pyarrow.record_batch([*values, to_arrow(np.full(len(batch), at, np.int32))], schema)
        except (BasketryError, KeyboardInterrupt, MemoryError, OSError) as failure:
            failures.append(failure)  # DuckDB would keep only its text.
            raise

    try:
        with engine.borrowing(pyarrow.RecordBatchReader.from_batches(schema, batches())) as rows:
            engine.create(RAW, sql("$rows LIMIT $most", rows=rows, most=most) if most else rows)
    except StatementError:
        if failures:
            raise failures[0] from None
        raise


def _counted(found: Found, piece: Piece, columns: list[str]) -> Iterator[pyarrow.RecordBatch]:
    """The piece's rows, which must be as many as the table says."""
    count, (fewest, most) = 0, piece.rows
    for batch in piece.read(columns):
        count += len(batch)
        yield batch
    if not fewest <= count <= most:
        expected = (
            f"{fewest:,}" if fewest == most else f"at least {fewest:,}" if count < fewest else f"at most {most:,}"
        )
        raise InputError(
            f"The {found.kind.title()} table {found.place} counts {expected} rows in {piece.name}, but {count:,} were "
            "read. Check that no data file was replaced, and restore or rewrite the table."
        )


@contextmanager
def _explained(found: Found) -> Iterator[None]:
    import pyarrow

    errors = _library(found).ERRORS
    try:
        with store.explained(found.place, *errors, pyarrow.ArrowException):
            yield
    except BasketryError:
        raise
    except (FileNotFoundError, pyarrow.ArrowException, *errors) as error:
        raise InputError(
            f"Cannot read the {found.kind.title()} table {found.place}: {store.gist(error, found.place)} "
            "Check that it is whole, and has not been moved."
        ) from None
