"""Loads what a Python program passes: a frame, a DuckDB relation, an Arrow stream, a matrix or a list of baskets."""

from typing import Any

import duckdb

from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import blame_input
from pipeline.errors import InputError
from pipeline.sources.columns import PANDAS_INDEX, LoadedRows, Needs, name_columns, positional, with_tidy_names
from pipeline.sources.formats.database import copy_columns
from pipeline.text import fold
from pipeline.values import EXACT_WHOLE

# DuckDB can scan an Arrow stream, a Polars LazyFrame, and a pyarrow Dataset or Scanner, each known by one of these.
_SCAN_METHODS = ("__arrow_c_stream__", "collect_schema", "scanner", "to_reader")


def load_rows(engine: DuckDB, frame: Any, needs: Needs) -> LoadedRows:
    """Copy the needed columns into a working table, since a stream can be read only once."""
    every = None
    if needs.wants_first and _is_collection(frame):
        frame = _matrix_as_frame(frame, is_pivot=needs.is_pivot)
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):  # pandas
        frame = _flatten_axes(frame, needs)
        every = name_columns(list(map(str, frame.columns)), "The frame")
        frame = _without_pandas_types(frame.set_axis(every, axis=1)[needs.to_load(every)])
    with blame_input("Cannot read the frame"), engine.borrowing(frame if every else scannable(frame)) as query:
        rows = with_tidy_names(engine, query, "The frame")
        every = every or list(rows.types)
        return LoadedRows(copy_columns(engine, rows, needs.to_load(every), needs.first_rows), every)


def scannable(frame: Any) -> Any:
    if isinstance(frame, duckdb.DuckDBPyRelation):
        return frame.to_arrow_reader()
    if hasattr(frame, "to_frame"):
        raise InputError(
            "A Series is one column, and a source is a table. Pass series.to_frame() or, if it holds a list of items "
            "for each basket, series.to_list()."
        )
    if any(hasattr(frame, method) for method in _SCAN_METHODS):
        return frame
    if _is_collection(frame) and all(map(_is_collection, frame)):
        import pyarrow

        baskets = [list(map(_item_text, basket)) for basket in frame]
        return pyarrow.table({"items": pyarrow.array(baskets, pyarrow.list_(pyarrow.string()))})
    raise InputError(
        f"A {type(frame).__name__} cannot be read as a source. "
        "Give a path, a Polars or pandas frame, a DuckDB relation, an Arrow stream or a list of baskets."
    )


def _matrix_as_frame(matrix: Any, *, is_pivot: bool) -> Any:
    """Make a frame of a NumPy array or a list of rows. A pivot's rows and columns are numbered from 1."""
    import numpy as np
    import polars as pl

    try:
        rows = np.ma.filled(np.ma.asarray(matrix, float), np.nan) if np.ma.isMaskedArray(matrix) else np.asarray(matrix)
        if rows.dtype.names:
            return pl.DataFrame(rows)
        rows = rows if rows.dtype.kind in "biuf" else np.asarray(matrix, float)
        columns = rows[None] if rows.ndim == 1 else rows.transpose(1, 0)
    except (ValueError, TypeError):
        raise InputError(
            "An array or a list of rows needs the same number of numbers in each row. For text, pass a frame."
        ) from None
    if is_pivot:
        numbered = {str(at): each for at, each in enumerate(columns, 1)}
        return pl.DataFrame({PANDAS_INDEX: np.arange(1, len(rows) + 1), **numbered})
    return pl.DataFrame({positional(at, len(columns)): each for at, each in enumerate(columns)})


def _is_collection(value: object) -> bool:
    is_array = any(each.__name__ == "ndarray" for each in type(value).__mro__) and getattr(value, "ndim", 0) > 0
    return is_array or isinstance(value, list | tuple | set | frozenset)


def _item_text(item: Any) -> str | None:
    """Give an item as text, or None for what pads a short row: None, NaN, and pandas' NA and NaT."""
    if isinstance(item, str):
        return item
    if item is None or type(item).__name__ in ("NAType", "NaTType") or item != item:
        return None
    if type(item).__name__.startswith("float") and item.is_integer():
        return str(int(item)) if abs(item) < EXACT_WHOLE else f"{float(item):.16e}"
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)


def _flatten_axes(frame: Any, needs: Needs) -> Any:
    """Give a pandas frame one level of column names, and make its index a column where that is needed."""
    if frame.columns.nlevels > 1 and (last := frame.columns.get_level_values(-1)).is_unique:
        frame = frame.set_axis(last, axis=1)
    missing = needs.wanted - {fold(str(each)) for each in frame.columns}
    if any(fold(str(each)) in missing for each in frame.index.names if each is not None):
        return frame.reset_index(allow_duplicates=True)
    if not (needs.wants_first and frame.index.nlevels == 1):
        return frame
    # The index may name the rows, or a row of totals. Whole numbers name only rows to cluster.
    is_text = frame.index.inferred_type in ("string", "mixed-integer")
    if is_text or not (needs.is_pivot or frame.index.equals(frame.reset_index(drop=True).index)):
        return frame.rename_axis(index="").reset_index(allow_duplicates=True)
    return frame


def _without_pandas_types(frame: Any) -> Any:
    """Convert the columns of sparse, period, interval and complex types, which DuckDB cannot scan."""
    changed = {}
    for column, kind in frame.dtypes.items():
        values = kind.categories.dtype if kind.name == "category" else kind
        if kind.name.startswith("Sparse"):
            changed[column] = frame[column].sparse.to_dense()
        elif values.name.startswith(("period", "interval", "complex")):
            changed[column] = frame[column].astype("string")
    return frame.assign(**changed) if changed else frame
