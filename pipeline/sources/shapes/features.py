"""A table of rows to cluster: features as a matrix of finite numbers, and their ids."""

import re
import shlex
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline import matrix, values
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.ids import Ids
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.options import fields
from pipeline.options.rows import FeatureOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.checks import totals
from pipeline.sources.columns import Needs, Table
from pipeline.sources.reader import read
from pipeline.sources.shapes.ids import checked, row_names
from pipeline.sources.source import Source
from pipeline.sources.values import categories
from pipeline.sources.values.features import as_features
from pipeline.statements import Sql, name, sql
from pipeline.text import counted, size

# The square of anything larger is not a double.
_LARGEST = 1e150
_ID = re.compile(
    r"(?i:(.*[\W_])?(id|key)\W*(no|nr|number)?\W*|index|#|row\W*(no|number)?|customer\W*(no|number|#)\W*)|.*[a-z](ID|Id)"
)
# At its peak, clustering holds so many copies of the features, and so many bytes beside each row. With the features
# in a file, it holds only the last.
_COPIES, _BYTES_PER_ROW, _BYTES_PER_SPOOLED_ROW = 3, 200, 60
_COPIES_IN_A_TREE = 8
_VALUES_PER_BATCH = 1_000_000


@dataclass(frozen=True)
class FeatureColumns:
    """What the columns of a table to cluster are."""

    id: str | None = None
    # With none, every other named column.
    features: Sequence[str] = ()
    # error, drop or mean. With None, it is an error unless the features are mixed.
    missing: str | None = None
    # A column of labels to start from.
    labels: str | None = None
    # What `mean` fills in, where it is not to come from these rows.
    means: Sequence[float] | None = None
    # The columns that become a feature for each of their values, and those that must be 0 or 1.
    categorical: Sequence[str] = ()
    asymmetric: Sequence[str] = ()
    # The values of each category, where they are not to come from these rows.
    levels: Mapping[str, Sequence[str]] | None = None
    # For Gower's distance: any text is a category, and a missing value may stay, as NaN.
    is_mixed: bool = False


def measured_of(options: FeatureOptions, labels: str | None = None) -> FeatureColumns:
    features, categorical, asymmetric = map(fields.names, (options.features, options.categorical, options.asymmetric))
    return FeatureColumns(options.id, features, options.missing, labels, None, categorical, asymmetric)


@dataclass(frozen=True)
class Features:
    names: list[str]
    ids: Ids
    # In original units.
    values: Matrix
    # The user's labels, as numbers from 0.
    labels: Indices | None
    outcome: Outcome
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    asymmetric: Sequence[str] = ()


def read_features(
    workspace: Workspace, source: Source, columns: FeatureColumns, *, is_binary: bool, may_spool: bool
) -> Features:
    if (is_binary or columns.asymmetric) and columns.missing == "mean":
        raise InputError("--missing mean would make a binary feature neither 0 nor 1. Use --missing drop.")
    columns = replace(columns, missing=columns.missing or ("keep" if columns.is_mixed else "error"))
    engine, wanted = workspace.engine, columns.features
    keys = {flag: each for flag, each in (("--id", columns.id), ("--init-labels", columns.labels)) if each}
    named = [*keys.items(), *(("The stored clustering" if columns.means else "--features", each) for each in wanted)]
    named += [(f"--{kind}", each) for kind in ("categorical", "asymmetric") for each in getattr(columns, kind)]
    identifiers = list(keys.values())
    key, captions = identifiers[: bool(columns.id)], [*columns.categorical, *(columns.levels or ())]
    needs = Needs(named, key, identifiers=identifiers, captions=captions, wants_first=True, wants_the_rest=not wanted)
    with read(workspace, source, needs) as table:
        if not columns.id and (own := row_names(engine, table, needs.columns)):
            columns, keys = replace(columns, id=own), {"--id": own} | keys
        chosen = list(map(table.find, wanted)) or _not_ids(engine, table, table.others(identifiers))
        chosen = list(dict.fromkeys([*chosen, *map(table.find, [*columns.categorical, *columns.asymmetric])]))
        if not chosen:
            raise InputError("The source has no named column to use as a feature. Name some with --features.")
        picks, levels = _picks(engine, table, chosen, columns, source)
        (count,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
        room = room_for(engine, len(picks), count, may_spool)
        names = {flag: checked(engine, table, flag, each, is_unique=flag == "--id") for flag, each in keys.items()}
        if table.has_text and not columns.id and not levels:
            totals.check_last_row(engine, table, list(picks.values()))
        measures = {f"f{at}": each for at, each in enumerate(picks.values())}
        if columns.missing in ("mean", "keep") and not columns.means:
            columns = replace(columns, means=_means(engine, table.select(measures), list(picks)))
        asymmetric = [str(table.find(each)) for each in columns.asymmetric]
        must_be_binary = np.array([is_binary or each in asymmetric for each in picks])
        found = _filled(engine, table.select(measures | names), room, list(picks), columns, must_be_binary)
    return replace(found, levels=levels, asymmetric=asymmetric)


def _picks(
    engine: DuckDB, table: Table, chosen: Sequence[str], columns: FeatureColumns, source: Source
) -> tuple[dict[str, Sql], dict[str, Sequence[str]]]:
    """Each feature's name and value, and each category's values."""
    known = {table.find(column): levels for column, levels in (columns.levels or {}).items()}
    named = {*known, *map(table.find, columns.categorical)}
    if columns.is_mixed and columns.levels is None:
        named |= {each for each in chosen if categories.is_text(engine, table, each)}
    numeric, is_strict = [each for each in chosen if each not in named], columns.missing in ("error", "keep")
    found = as_features(
        engine, table, numeric, source.notation.decimal, is_strict=is_strict, is_default=not columns.features
    )
    numbers, picks, levels = dict(zip(numeric, found, strict=True)), dict[str, Sql](), dict[str, Sequence[str]]()
    for each in chosen:
        if each in named:
            levels[str(each)], flags = categories.one_hot(engine, table, each, known.get(each), source.notation.nulls)
            picks |= {f"{each}={level}": flag for level, flag in zip(levels[each], flags, strict=True)}
        else:
            picks[str(each)] = numbers[each]
    return picks, levels


def _not_ids(engine: DuckDB, table: Table, columns: list[str]) -> list[str]:
    """A column that is called like an id, and has another value in every row, measures nothing."""
    for each in [each for each in columns if _ID.fullmatch(each)]:
        query = r"SELECT count(DISTINCT $x) = count(*) AND NOT bool_or(contains($x, '.')) FROM $table"
        key = values.as_key(name(each), table.types[each])
        if len(columns) > 1 and engine.row(sql(query, x=key, table=name(table.name)))[0]:
            columns = [other for other in columns if other != each]
            engine.progress.notice(
                f"{each} looks like an id, so it is no feature. To name rows by it, give --id {shlex.quote(each)}; "
                "to measure it, name it in --features."
            )
        else:
            engine.progress.notice(
                f"{each} is a feature, but it looks like an id. If it is one, leave it out of --features."
            )
    return columns


def room_for(engine: DuckDB, width: int, count: int, may_spool: bool) -> Matrix:
    needed = count * ((_COPIES if may_spool else _COPIES_IN_A_TREE) * 8 * width + _BYTES_PER_ROW)
    is_spooled = may_spool and needed > engine.spare_memory
    if (needed := count * _BYTES_PER_SPOOLED_ROW if is_spooled else needed) > engine.spare_memory:
        raise InputError(
            f"{count:,} rows of {counted(width, 'feature')} need {size(needed)} of memory; there is room for "
            f"{size(engine.spare_memory)}. Raise --memory-limit, or cluster some of the rows and `assign` the rest."
        )
    engine.make_room(needed)
    return matrix.empty(width, count, engine.scratch if is_spooled else None)


def _filled(
    engine: DuckDB, query: Sql, room: Matrix, chosen: list[str], columns: FeatureColumns, is_binary: NDArray[np.bool]
) -> Features:
    """Put the rows into the matrix, as `--missing` says. After the features, the query has the ids and the labels."""
    ids, labels = Ids(engine.scratch if isinstance(room, matrix.Spooled) else None), list[pl.Series]()
    seen, stored, gaps = 0, 0, 0
    with closing(_blocks(engine, query, len(chosen))) as blocks:
        for block, others in blocks:
            first, seen = seen, seen + block.shape[1]
            rows = pl.DataFrame(others if columns.id else [*others, pl.Series("--id", np.arange(first + 1, seen + 1))])
            # A missing value makes both comparisons false.
            if is_binary.any() or not (block.min() >= -_LARGEST and block.max() <= _LARGEST):
                is_gap = ~np.isfinite(block)
                is_bad = np.where(is_binary[:, None], (block != 0) & (block != 1), np.abs(block) > _LARGEST) & ~is_gap
                if columns.missing in ("error", "keep"):
                    is_bad |= is_gap if columns.missing == "error" else np.isinf(block) | is_gap.all(axis=0)
                if is_bad.any():
                    row, at = np.argwhere(is_bad.T)[0].tolist()
                    raise _refusal(chosen[at], first + row, str(rows["--id"][row]), block[at, row], is_binary[at])
                if is_gap.any() and columns.missing == "drop":
                    is_kept = np.asarray(~is_gap.any(axis=0))
                    block, rows = block.compress(is_kept, axis=1), rows.filter(is_kept)
                elif is_gap.any() and columns.missing == "mean":
                    block, gaps = np.where(is_gap, np.array(columns.means)[:, None], block), gaps + int(is_gap.sum())
            room[:, stored : stored + block.shape[1]] = block
            stored += block.shape[1]
            ids.add(rows["--id"])
            labels += [rows["--init-labels"]] if columns.labels else []
    if not stored:
        raise InputError("Every row lacks some value, so --missing drop leaves none. Use fewer --features.")
    remarks = [f"{counted(seen - stored, 'row')} dropped for a missing value."] * (seen > stored)
    remarks += [f"{counted(gaps, 'missing value')} filled with the feature's mean."] * (gaps > 0)
    given = pl.concat(labels).rank("dense").to_numpy().astype(np.intp) - 1 if labels else None
    return Features(chosen, ids, matrix.first(room, stored), given, Outcome(seen, seen - stored, remarks=remarks))


def _means(engine: DuckDB, query: Sql, chosen: Sequence[str]) -> list[float]:
    sums, counts = np.zeros(len(chosen)), np.zeros(len(chosen))
    for block, _ in _blocks(engine, query, len(chosen)):
        is_present = np.isfinite(block)
        sums += block.sum(axis=1, where=is_present)
        counts += is_present.sum(axis=1)
    if not counts.all():
        raise InputError(f"Column {chosen[int(counts.argmin())]} has no values at all. Leave it out with --features.")
    return list(sums / counts)


def _blocks(engine: DuckDB, query: Sql, width: int) -> Generator[tuple[Floats, list[pl.Series]], None, None]:
    """The first so many columns as a matrix, in which a null is NaN, and the others as they are."""
    for batch in engine.batches(query, max(2048, _VALUES_PER_BATCH // width)):
        rows = pl.DataFrame(batch)  # Arrow's own way to NumPy loads pandas.
        yield rows[:, :width].to_numpy(order="fortran").T, rows.get_columns()[width:]


def _refusal(feature: str, row: int, key: str, value: float, is_binary: bool) -> InputError:
    place = f"Column {feature}, row {row + 1:,}" + (f" (id {key})" if key != str(row + 1) else "")
    if not np.isfinite(value):
        problem = "missing" if np.isnan(value) else "infinite"
        return InputError(f"{place}: the value is {problem}. Correct it, or use --missing drop or --missing mean.")
    problem = "is not binary (0/1, true/false or yes/no), as it must be here" if is_binary else "is too large"
    return InputError(f"{place}: {value:g} {problem}. Correct it, or leave it out with --features.")
