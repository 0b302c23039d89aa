"""Keeping Arrow batches outside the database, and converting between Arrow and NumPy without a copy."""

import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.engines import WorkingTable

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB


@dataclass
class Spool:
    """A list of batches, which are kept in memory while there is room, and then in files that go when it does."""

    scratch: Path
    # The bytes that may still be kept in memory.
    room: int
    _parts: list[pa.RecordBatch | Path] = field(default_factory=list)

    def add(self, batch: pa.RecordBatch) -> None:
        self.room -= batch.get_total_buffer_size()
        if self.room >= 0:
            self._parts.append(batch)
            return
        self._parts.append(path := self.scratch / f"{uuid.uuid4().hex}.arrow")
        weakref.finalize(self, path.unlink, missing_ok=True)
        with pa.ipc.new_file(str(path), batch.schema) as file:
            file.write_batch(batch)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        """Yield the batches in order. A file is mapped only while its batch is in use, so a pass holds few."""
        for part in self._parts:
            yield pa.ipc.open_file(pa.memory_map(str(part))).get_batch(0) if isinstance(part, Path) else part


@dataclass(frozen=True)
class Stream:
    """Batches that DuckDB can scan any number of times."""

    # Starts a pass over the batches, of which there must be at least one.
    batches: Callable[[], Iterator[pa.RecordBatch]]
    # DuckDB keeps only the text of an error that ends a scan, so a Ctrl-C or a lost file is noted here.
    errors: list[BaseException] = field(default_factory=list)

    @cached_property
    def schema(self) -> pa.Schema:
        return next(self.batches()).schema

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self.schema, self._note_errors()).__arrow_c_stream__()

    def _note_errors(self) -> Iterator[pa.RecordBatch]:
        try:
            yield from self.batches()
        except (KeyboardInterrupt, MemoryError, OSError) as error:
            self.errors.append(error)
            raise


# pyarrow's own conversions load pandas, which takes longer than most jobs.
def to_arrow(values: NDArray[Any]) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def to_numpy(values: pa.Array) -> NDArray[Any]:
    """View an array of numbers, which must have no nulls, as a NumPy array."""
    return np.from_dlpack(values)


def as_working_table(engine: "DuckDB", table: str, columns: Mapping[str, NDArray[Any]]) -> WorkingTable:
    with engine.borrowing(pa.table({column: to_arrow(values) for column, values in columns.items()})) as rows:
        return engine.create(table, rows)
