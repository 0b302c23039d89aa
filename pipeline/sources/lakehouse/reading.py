"""Tells a Delta or Iceberg table from a folder of files, and copies its needed rows and columns to a working table."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pipeline import store
from pipeline.engines.duck import DuckDB, working
from pipeline.errors import BasketryError, InputError, StatementError, missing_extra
from pipeline.sources.columns import FILE, RAW, LoadedRows, Needs, Rows, check_present, name_columns
from pipeline.sources.lakehouse.snapshot import METADATA_ENDINGS, ScanTask, Snapshot
from pipeline.sources.source import Source
from pipeline.statements import name, sql

if TYPE_CHECKING:
    import pyarrow


@dataclass(frozen=True)
class LakehouseTable:
    """The folder or the metadata file of a Delta or Iceberg table."""

    place: str
    # delta or iceberg, which names both a module here and the extra that installs its library.
    kind: str

    def __str__(self) -> str:
        return f"{self.kind.title()} table {self.place}"

    @contextmanager
    def library(self) -> Iterator[ModuleType]:
        """Give the module that reads this format, and turn its library's errors into ours."""
        import pyarrow

        try:
            module = import_module(f"{__package__}.{self.kind}")
        except ImportError:
            raise missing_extra(f"Reading the {self}", self.kind) from None
        try:
            with store.explained(self.place, *module.ERRORS, pyarrow.ArrowException):
                yield module
        except BasketryError:
            raise
        except (FileNotFoundError, pyarrow.ArrowException, *module.ERRORS) as error:
            cause = store.gist(error, self.place)
            remedy = "Check that it is whole, and has not been moved."
            raise InputError(f"Cannot read the {self}: {cause} {remedy}") from None


def table_in(source: Source) -> LakehouseTable | None:
    """Find the Delta or Iceberg table that the source names, if it names one."""
    if len(source.paths) != 1:
        return None
    place = store.absolute(source.paths[0]).rstrip("/")
    if place.endswith(METADATA_ENDINGS):
        return LakehouseTable(place, "iceberg")
    may_be_a_folder = not store.named_object(source.paths[0]) if store.is_remote(place) else os.path.isdir(place)
    if not may_be_a_folder:
        return None
    if store.stat(f"{place}/_delta_log").type.name != "NotFound":
        return LakehouseTable(place, "delta")
    is_iceberg = any(each.path.endswith(METADATA_ENDINGS) for each in store.list_folder(f"{place}/metadata"))
    return LakehouseTable(place, "iceberg") if is_iceberg else None


def data_stamp(source: Source) -> str | None:
    """Name the last commit that changed a table's rows, which a compaction does not. None if the source is no table."""
    if not (table := table_in(source)):
        return None
    with table.library() as library:
        return str(library.data_stamp(table.place))


def load_rows(engine: DuckDB, table: LakehouseTable, source: Source, needs: Needs) -> tuple[LoadedRows, str]:
    """Copy the needed rows and columns to RAW, and also give a description of what was read."""
    from pipeline.sources.lakehouse import pruning  # It loads sqlglot.

    if source.table:
        raise InputError(f"{table.place} is itself a table. Leave out --table.")
    with table.library() as library:
        snapshot: Snapshot = library.snapshot(table.place)
    originals = dict(zip(name_columns(snapshot.schema.names, table.place), snapshot.schema.names, strict=True))
    check_present(() if source.query else needs.named, originals, table.place)
    kept = needs.to_load(originals)
    fields = {each: snapshot.schema.field(originals[each]) for each in kept}
    tasks, description = pruning.remaining_tasks(engine, snapshot, source, needs.usage), snapshot.description
    if delivery := source.delivery:
        definitions = repr(sorted(snapshot.definitions[originals[each]] for each in kept))
        stamps = {task.name: hashlib.sha256((task.stamp + definitions).encode()).hexdigest()[:16] for task in tasks}
        chosen = delivery.among(stamps)
        tasks = [task for task in tasks if task.name in chosen]
        delivery.read = [task.name for task in tasks]
    if len(tasks) < len(snapshot.tasks):
        description += f", in {len(tasks):,} of its {len(snapshot.tasks):,} parts"
    elif snapshot.full_scan and not delivery:  # Only a delivery needs to know which task a row is from.
        tasks = [snapshot.full_scan]
    _copy(engine, table, tasks, fields, needs.first_rows)
    rows = sql("FROM $raw", raw=working(RAW))
    types = dict(zip(kept, engine.columns(rows).values(), strict=False))
    return LoadedRows(Rows(rows, types), list(originals), file=name(FILE) if delivery else None), description


def _copy(
    engine: DuckDB, table: LakehouseTable, tasks: Sequence[ScanTask], fields: dict[str, Any], limit: int | None
) -> None:
    """Stream the tasks' rows into RAW. It gets these Arrow fields, by their new names, and each row's task as FILE."""
    import numpy as np
    import pyarrow

    from pipeline.engines.spool import to_arrow

    schema = pyarrow.schema([*((each, field.type) for each, field in fields.items()), (FILE, pyarrow.int32())])
    failures: list[BaseException] = []

    def batches() -> Iterator[pyarrow.RecordBatch]:
        try:
            with table.library():
                for at, task in enumerate(tasks):
                    for batch in _read_and_count(table, task, [field.name for field in fields.values()]):
                        values = [batch[field.name].cast(field.type) for field in fields.values()]
                        yield pyarrow.record_batch([*values, to_arrow(np.full(len(batch), at, np.int32))], schema)
        except (BasketryError, KeyboardInterrupt, MemoryError, OSError) as failure:
            failures.append(failure)  # DuckDB would keep only its text.
            raise

    try:
        with engine.borrowing(pyarrow.RecordBatchReader.from_batches(schema, batches())) as rows:
            engine.create(RAW, sql("$rows LIMIT $limit", rows=rows, limit=limit) if limit else rows)
    except StatementError:
        if failures:
            raise failures[0] from None
        raise


def _read_and_count(table: LakehouseTable, task: ScanTask, columns: list[str]) -> Iterator[pyarrow.RecordBatch]:
    """Stream a task's rows, and refuse them if they are not as many as the table says."""
    count, (fewest, most) = 0, task.row_range
    for batch in task.read(columns):
        count += len(batch)
        yield batch
    if not fewest <= count <= most:
        bound = f"at least {fewest:,}" if count < fewest else f"at most {most:,}"
        expected = f"{fewest:,}" if fewest == most else bound
        raise InputError(
            f"The {table} counts {expected} rows in {task.name}, but {count:,} were "
            "read. Check that no data file was replaced, and restore or rewrite the table."
        )
