"""What a Python program passes: a frame, a DuckDB relation, an Arrow stream, a matrix or a list of baskets."""

from collections.abc import Iterable, Sequence
from typing import Any

import duckdb

from pipeline.engines.duck import DuckDB, working
from pipeline.engines.failures import blaming
from pipeline.errors import InputError
from pipeline.sources.columns import PANDAS_INDEX, RAW, Needs, Part, Rows, Usage, name_columns, positional, renamed
from pipeline.statements import Value, name, sql
from pipeline.text import fold
from pipeline.values import EXACT_WHOLE

_MARKS = ("__arrow_c_stream__", "collect_schema", "scanner", "to_reader")


def load_rows(engine: DuckDB, frame: Any, needs: Needs, use: Usage) -> Part:
    """Copy the needed columns into a working table, since a stream can be read only once."""

    def needed(columns: Sequence[str]) -> list[str]:
        return needs.among(columns, use.mentioned, takes_all=use.selects_all) or list(columns[:1])

    every = None
    if needs.wants_first and _is_collection(frame):
        frame = _as_table(frame, is_pivot=needs.is_pivot)
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        every = name_columns(list(map(str, (frame := _flattened(frame, needs, use)).columns)), "The frame")
        frame = _plain(frame.set_axis(every, axis=1)[needed(every)])
    with blaming("Cannot read the frame"), engine.borrowing(frame if every else scannable(frame)) as query:
        rows = renamed(engine, query, "The frame")
        kept = needed(every := every or list(rows.types))
        values: dict[str, Value] = {"kept": list(map(name, kept)), "rows": rows.query, "most": needs.first_rows}
        engine.create(RAW, sql("SELECT $kept FROM ($rows) LIMIT $most", **values))
    return Part(Rows(sql("FROM $raw", raw=working(RAW)), {each: rows.types[each] for each in kept}), every)


def scannable(frame: Any) -> Any:
    if isinstance(frame, duckdb.DuckDBPyRelation):
        return frame.to_arrow_reader()
    if hasattr(frame, "to_frame"):
        raise InputError(
            "A Series is one column, and a source is a table. Pass series.to_frame() or, if it holds a list of items "
            "for each basket, series.to_list()."
        )
    if any(hasattr(frame, mark) for mark in _MARKS):
        return frame
    if _is_collection(frame) and all(map(_is_collection, frame)):
        import pyarrow

        baskets = [list(map(_item, basket)) for basket in frame]
        return pyarrow.table({"items": pyarrow.array(baskets, pyarrow.list_(pyarrow.string()))})
    raise InputError(
        f"A {type(frame).__name__} cannot be read as a source. "
        "Give a path, a Polars or pandas frame, a DuckDB relation, an Arrow stream or a list of baskets."
    )


def _as_table(matrix: Any, *, is_pivot: bool) -> Any:
    """A NumPy array or a list of lists, with a row for each of its rows. A pivot's rows and columns count from 1."""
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


def _item(item: Any) -> str | None:
    """None for what pads a short row: None, NaN, and pandas' NA and NaT."""
    if isinstance(item, str):
        return item
    if item is None or type(item).__name__ in ("NAType", "NaTType") or item != item:
        return None
    if type(item).__name__.startswith("float") and item.is_integer():
        return str(int(item)) if abs(item) < EXACT_WHOLE else f"{float(item):.16e}"
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)


def _flattened(frame: Any, needs: Needs, use: Usage) -> Any:
    """A pandas frame with one row of column names, and with its index among them where that is needed."""
    if frame.columns.nlevels > 1 and (last := frame.columns.get_level_values(-1)).is_unique:
        frame = frame.set_axis(last, axis=1)
    wanted = {*needs.wanted, *use.mentioned} - _folded(frame.columns)
    if wanted & _folded(frame.index.names):
        return frame.reset_index(allow_duplicates=True)
    if not (needs.wants_first and frame.index.nlevels == 1):
        return frame
    # The index may name the rows, or a row of totals. Whole numbers name only rows to cluster.
    is_text = frame.index.inferred_type in ("string", "mixed-integer")
    if is_text or not (needs.is_pivot or frame.index.equals(frame.reset_index(drop=True).index)):
        return frame.rename_axis(index="").reset_index(allow_duplicates=True)
    return frame


def _folded(names: Iterable[object]) -> set[str]:
    return {fold(str(each)) for each in names if each is not None}


def _plain(frame: Any) -> Any:
    """Without the types that only pandas has."""
    changed = {}
    for column, kind in frame.dtypes.items():
        if hasattr(kind, "fill_value"):
            changed[column] = frame[column].sparse.to_dense()
        elif str(getattr(getattr(kind, "categories", None), "dtype", kind)).startswith(
            ("period", "interval", "complex")
        ):
            changed[column] = frame[column].astype("string")
    return frame.assign(**changed) if changed else frame
