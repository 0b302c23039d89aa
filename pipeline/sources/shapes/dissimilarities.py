"""`--precomputed`: a square or triangular table of distances, or a row for each pair."""

import numpy as np
import polars as pl

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.matrix import Floats
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import Needs, Table, is_unnamed
from pipeline.sources.reader import read
from pipeline.sources.shapes.ids import checked
from pipeline.sources.source import Source
from pipeline.sources.values.features import as_features
from pipeline.statements import name, sql
from pipeline.text import fold, listed, size

# The table, its mirror, and what clustering makes of them.
_BYTES_PER_CELL = 40


def read_distances(workspace: Workspace, source: Source) -> tuple[list[str], Floats, int]:
    """The rows' names, their distances as a full square, and the number of the source's rows."""
    engine = workspace.engine
    with read(workspace, source, Needs(wants_first=True, wants_the_rest=True, is_pivot=True)) as table:
        first, *others = table.types
        query = sql(
            "SELECT $key FROM $table",
            key=checked(engine, table, "--precomputed", first, is_unique=False),
            table=name(table.name),
        )
        rows = engine.frame(query).to_series()
        is_square = not set(map(fold, others)).isdisjoint(map(fold, rows.unique())) or len(others) == len(rows) != 2
        if not is_square and len(others) != 2:
            raise InputError(
                f"--precomputed needs a table whose first column and header name the same rows, or three columns: "
                f"two names and their distance. This one has: {listed(table.types, 8)}."
            )
        names, given = (_of_square if is_square else _of_pairs)(engine, table, rows, source.notation.decimal)
    return names, _checked(names, given), len(rows)


def _of_square(engine: DuckDB, table: Table, rows: pl.Series, decimal: str | None) -> tuple[list[str], Floats]:
    """A triangle may lack its first row or column. A header with none of the rows' names is in their order."""
    first, *columns = table.types
    checked(engine, table, "--precomputed", first, is_unique=True)
    own = {fold(each): each for each in rows}
    is_named = not own.keys().isdisjoint(map(fold, columns))
    columns = [each for each in columns if not (is_named and is_unnamed(each))]
    heads = [own.get(fold(each), str(each)) for each in columns] if is_named else list(rows)
    names = list(
        dict.fromkeys([*rows, *heads] if rows[0] in heads[:1] or heads[0] in own.values() else [*heads, *rows])
    )
    picks = as_features(engine, table, columns, decimal, is_strict=True, is_default=False)
    cells = engine.frame(table.select({f"f{at}": each for at, each in enumerate(picks)})).to_numpy()
    given, place = _blank(engine, names), {each: at for at, each in enumerate(names)}
    given[np.ix_([place[each] for each in rows], [place[each] for each in heads])] = cells
    return names, given


def _of_pairs(engine: DuckDB, table: Table, rows: pl.Series, decimal: str | None) -> tuple[list[str], Floats]:
    _, second, third = table.types
    (distance,) = as_features(engine, table, [third], decimal, is_strict=True, is_default=False)
    picks = {"b": checked(engine, table, "--precomputed", second, is_unique=False), "distance": distance}
    pairs = engine.frame(table.select(picks)).with_columns(a=rows)
    names = pairs.select(pl.concat_list("a", "b").explode().unique(maintain_order=True)).to_series().to_list()
    a, b = (pairs[each].replace_strict(names, range(len(names))).to_numpy() for each in "ab")
    given, values = _blank(engine, names), pairs["distance"].to_numpy()
    given[a, b] = values
    for at in np.flatnonzero(np.abs(given[a, b] - values) > 0)[:1]:
        raise InputError(f"--precomputed: {names[a[at]]} and {names[b[at]]} have two different distances. Keep one.")
    return names, given


def _blank(engine: DuckDB, names: list[str]) -> Floats:
    if (needed := _BYTES_PER_CELL * len(names) ** 2) > engine.spare_memory:
        raise InputError(f"The distances of {len(names):,} rows need {size(needed)} of memory. Raise --memory-limit.")
    return np.full((len(names), len(names)), np.nan)


def _checked(names: list[str], given: Floats) -> Floats:
    """A triangle of zeros is one that was left empty."""
    for half in (np.tri(len(given), k=-1, dtype=bool), ~np.tri(len(given), dtype=bool)):
        if len(given) > 2 and (given[half] == 0).all():
            given[half] = np.nan if np.nan_to_num(given.T[half]).any() else 0
    whole = np.where(np.isnan(given), given.T, given)
    np.fill_diagonal(whole, np.nan_to_num(whole.diagonal()))
    faults = (
        (np.diag(whole.diagonal() != 0), "{a} is {x:g} from itself. If these are similarities, give 1 minus each"),
        (np.isnan(whole), "there is no distance between {a} and {b}. Every pair needs one"),
        (np.isinf(whole) | (whole < 0), "{a} is {x:g} from {b}. A distance is a number from 0 up"),
        (
            ~np.isclose(whole, whole.T, 1e-9, 0),
            "it is not symmetric: {a} is {x:g} from {b}, but {b} is {y:g} from {a}. Correct one",
        ),
    )
    for is_wrong, problem in faults:
        if is_wrong.any():
            a, b = divmod(int(is_wrong.argmax()), len(whole))
            raise InputError(f"--precomputed: {problem.format(a=names[a], b=names[b], x=whole[a, b], y=whole[b, a])}.")
    return np.minimum(whole, whole.T)
