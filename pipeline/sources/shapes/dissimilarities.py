"""Reads the distances of `--precomputed`: a square or triangular table, or a row for each pair."""

import numpy as np
import polars as pl

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.matrix import Floats
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import Needs, SourceTable, is_unnamed
from pipeline.sources.reader import read
from pipeline.sources.shapes.ids import checked_id
from pipeline.sources.source import Source
from pipeline.sources.values.features import as_features
from pipeline.text import fold, listed, size

# This allows for the table, its transpose, and the copies that clustering makes.
_BYTES_PER_CELL = 40


def read_distances(workspace: Workspace, source: Source) -> tuple[list[str], Floats, int]:
    """Return the names of the rows to cluster, their full distance matrix, and how many rows the source had."""
    engine = workspace.engine
    with read(workspace, source, Needs(wants_first=True, wants_the_rest=True, is_pivot=True)) as table:
        first, *others = table.types
        key = checked_id(engine, table, "--precomputed", first, is_unique=False)
        rows = engine.frame(table.select({"name": key})).to_series()
        # A header that names none of the rows is a square's if it is as long. Two by two would be a table of pairs.
        is_square = not set(map(fold, others)).isdisjoint(map(fold, rows.unique())) or len(others) == len(rows) != 2
        if not is_square and len(others) != 2:
            raise InputError(
                f"--precomputed needs a table whose first column and header name the same rows, or three columns: "
                f"two names and their distance. This one has: {listed(table.types, 8)}."
            )
        read_matrix = _read_square if is_square else _read_pairs
        names, distances = read_matrix(engine, table, rows, source.notation.decimal)
    return names, _symmetric_matrix(names, distances), len(rows)


def _read_square(engine: DuckDB, table: SourceTable, rows: pl.Series, decimal: str | None) -> tuple[list[str], Floats]:
    """Read a square or a triangle into a matrix, in which an absent distance is NaN.

    A triangle may lack its first row or column. A header with none of the rows' names is taken to be in their order.
    """
    first, *columns = table.types
    checked_id(engine, table, "--precomputed", first, is_unique=True)
    row_names = {fold(each): each for each in rows}
    is_named = not row_names.keys().isdisjoint(map(fold, columns))
    columns = [each for each in columns if not (is_named and is_unnamed(each))]
    heads = [row_names.get(fold(each), str(each)) for each in columns] if is_named else list(rows)
    rows_come_first = rows[0] in heads[:1] or heads[0] in row_names.values()
    names = list(dict.fromkeys([*rows, *heads] if rows_come_first else [*heads, *rows]))
    values = as_features(engine, table, columns, decimal, is_strict=True, is_default=False)
    cells = engine.frame(table.select({f"f{at}": each for at, each in enumerate(values)})).to_numpy()
    distances, place = _empty_matrix(engine, names), {each: at for at, each in enumerate(names)}
    distances[np.ix_([place[each] for each in rows], [place[each] for each in heads])] = cells
    return names, distances


def _read_pairs(engine: DuckDB, table: SourceTable, rows: pl.Series, decimal: str | None) -> tuple[list[str], Floats]:
    """Read rows of two names and their distance into a matrix, in which an absent distance is NaN."""
    _, second, third = table.types
    (distance,) = as_features(engine, table, [third], decimal, is_strict=True, is_default=False)
    columns = {"b": checked_id(engine, table, "--precomputed", second, is_unique=False), "distance": distance}
    pairs = engine.frame(table.select(columns)).with_columns(a=rows)
    names = pairs.select(pl.concat_list("a", "b").explode().unique(maintain_order=True)).to_series().to_list()
    a, b = (pairs[each].replace_strict(names, range(len(names))).to_numpy() for each in "ab")
    distances, values = _empty_matrix(engine, names), pairs["distance"].to_numpy()
    distances[a, b] = values
    if (is_overwritten := np.abs(distances[a, b] - values) > 0).any():
        at = is_overwritten.argmax()
        raise InputError(f"--precomputed: {names[a[at]]} and {names[b[at]]} have two different distances. Keep one.")
    return names, distances


def _empty_matrix(engine: DuckDB, names: list[str]) -> Floats:
    if (needed := _BYTES_PER_CELL * len(names) ** 2) > engine.spare_memory:
        raise InputError(f"The distances of {len(names):,} rows need {size(needed)} of memory. Raise --memory-limit.")
    return np.full((len(names), len(names)), np.nan)


def _symmetric_matrix(names: list[str], distances: Floats) -> Floats:
    """Fill each absent distance from its mirror image, and refuse a matrix that is not one of distances."""
    # A triangle of zeros is one that was left empty.
    for half in (np.tri(len(distances), k=-1, dtype=bool), ~np.tri(len(distances), dtype=bool)):
        if len(distances) > 2 and (distances[half] == 0).all():
            distances[half] = np.nan if np.nan_to_num(distances.T[half]).any() else 0
    full = np.where(np.isnan(distances), distances.T, distances)
    np.fill_diagonal(full, np.nan_to_num(full.diagonal()))
    faults = (
        (np.diag(full.diagonal() != 0), "{a} is {x:g} from itself. If these are similarities, give 1 minus each"),
        (np.isnan(full), "there is no distance between {a} and {b}. Every pair needs one"),
        (np.isinf(full) | (full < 0), "{a} is {x:g} from {b}. A distance is a number from 0 up"),
        (
            ~np.isclose(full, full.T, 1e-9, 0),
            "it is not symmetric: {a} is {x:g} from {b}, but {b} is {y:g} from {a}. Correct one",
        ),
    )
    for is_wrong, problem in faults:
        if is_wrong.any():
            a, b = divmod(int(is_wrong.argmax()), len(full))
            raise InputError(f"--precomputed: {problem.format(a=names[a], b=names[b], x=full[a, b], y=full[b, a])}.")
    return np.minimum(full, full.T)
