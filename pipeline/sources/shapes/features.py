"""Reads a table of rows to cluster: their features as a matrix of checked numbers, and their ids."""

import re
import shlex
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from pipeline import matrix, values
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.ids import Ids
from pipeline.matrix import Flags, Floats, Indices, Matrix
from pipeline.options import fields
from pipeline.options.rows import FeatureOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.checks import totals
from pipeline.sources.columns import Needs, SourceTable
from pipeline.sources.reader import read
from pipeline.sources.shapes.ids import checked_id, row_name_column
from pipeline.sources.source import Source
from pipeline.sources.values.features import as_features, is_category, one_hot
from pipeline.statements import Sql, name, sql
from pipeline.text import counted, size

# The square of anything larger is not a double.
_MAX_VALUE = 1e150
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|key)\W*(no|nr|number)?\W*|index|#|row\W*(no|number)?|customer\W*(no|number|#)\W*)|.*[a-z](ID|Id)"
)
# At its peak, clustering holds so many copies of the features: with k-means, and with any other method.
_KMEANS_COPIES, _OTHER_COPIES = 3, 8
# It also holds so many bytes beside each row, or the smaller number alone if the features are in a file.
_BYTES_PER_ROW, _BYTES_PER_ROW_ON_DISK = 200, 60
_VALUES_PER_BATCH = 1_000_000


@dataclass(frozen=True)
class FeatureColumns:
    """Says which columns of a table to cluster play which part, and how their values are to be read."""

    id: str | None = None
    # If this is empty, every other named column is a feature.
    features: Sequence[str] = ()
    # error, drop or mean. None means error or, for mixed features, keep: a missing value then stays, as NaN.
    missing: str | None = None
    # A column of labels to start from.
    labels: str | None = None
    # The columns that become a feature for each of their values, and those that must be 0 or 1.
    categorical: Sequence[str] = ()
    asymmetric: Sequence[str] = ()
    # For `assign`, the stored clustering gives the means that fill gaps, and the values of each category.
    means: Sequence[float] | None = None
    levels: Mapping[str, Sequence[str]] | None = None
    # For a binary distance, every feature must be 0 or 1.
    is_binary: bool = False
    # For Gower's distance, any column of text is a category.
    is_mixed: bool = False


def feature_columns(options: FeatureOptions, labels: str | None = None) -> FeatureColumns:
    features, categorical, asymmetric = map(fields.names, (options.features, options.categorical, options.asymmetric))
    return FeatureColumns(options.id, features, options.missing, labels, categorical, asymmetric)


@dataclass(frozen=True)
class Features:
    """The rows as they were read, with their values in original units."""

    names: list[str]
    ids: Ids
    values: Matrix
    # The user's labels, as numbers from 0.
    labels: Indices | None
    outcome: Outcome
    # Each category's values, and the asymmetric columns, as the source spells them.
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    asymmetric: Sequence[str] = ()


def read_features(workspace: Workspace, source: Source, columns: FeatureColumns, *, may_use_disk: bool) -> Features:
    """Read and check the rows. With `may_use_disk`, features that do not fit in memory go to a scratch file."""
    if (columns.is_binary or columns.asymmetric) and columns.missing == "mean":
        raise InputError("--missing mean would make a binary feature neither 0 nor 1. Use --missing drop.")
    columns = replace(columns, missing=columns.missing or ("keep" if columns.is_mixed else "error"))
    engine, needs = workspace.engine, _needs(columns)
    with read(workspace, source, needs) as table:
        columns = replace(columns, id=columns.id or row_name_column(engine, table, needs.columns))
        chosen = list(map(table.find, columns.features)) or _without_ids(engine, table, table.others(needs.identifiers))
        chosen = list(dict.fromkeys([*chosen, *map(table.find, [*columns.categorical, *columns.asymmetric])]))
        if not chosen:
            raise InputError("The source has no named column to use as a feature. Name some with --features.")
        expressions, levels = _feature_expressions(engine, table, chosen, columns, source)
        names = list(expressions)
        (count,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
        target = allocate(engine, len(names), count, _KMEANS_COPIES if may_use_disk else _OTHER_COPIES, may_use_disk)
        keys = {
            flag: checked_id(engine, table, flag, column, is_unique=flag == "--id")
            for flag, column in _key_columns(columns).items()
        }
        if table.has_text and not columns.id and not levels:
            totals.check_last_row(engine, table, list(expressions.values()))
        selected = {f"f{at}": each for at, each in enumerate(expressions.values())}
        # Where gaps are kept, finding the means still refuses a column that has no values at all.
        if columns.missing in ("mean", "keep") and not columns.means:
            columns = replace(columns, means=_means(engine, table.select(selected), names))
        asymmetric = [str(table.find(each)) for each in columns.asymmetric]
        is_binary = np.array([columns.is_binary or each in asymmetric for each in names])
        features = _fill_matrix(engine, table.select(selected | keys), target, names, columns, is_binary)
    return replace(features, levels=levels, asymmetric=asymmetric)


def _key_columns(columns: FeatureColumns) -> dict[str, str]:
    """Return the columns that are read beside the features, by their options."""
    return {flag: each for flag, each in (("--id", columns.id), ("--init-labels", columns.labels)) if each}


def _needs(columns: FeatureColumns) -> Needs:
    keys = _key_columns(columns)
    named = [
        *keys.items(),
        *(("The stored clustering" if columns.means else "--features", each) for each in columns.features),
        *(("--categorical", each) for each in columns.categorical),
        *(("--asymmetric", each) for each in columns.asymmetric),
    ]
    return Needs(
        named,
        [columns.id] if columns.id else [],
        identifiers=list(keys.values()),
        captions=[*columns.categorical, *(columns.levels or ())],
        wants_first=True,
        wants_the_rest=not columns.features,
    )


def _feature_expressions(
    engine: DuckDB, table: SourceTable, chosen: Sequence[str], columns: FeatureColumns, source: Source
) -> tuple[dict[str, Sql], dict[str, Sequence[str]]]:
    """Return each feature's SQL by its name, with categories one-hot encoded, and each category's values."""
    stored_levels = {table.find(column): levels for column, levels in (columns.levels or {}).items()}
    categorical = {*stored_levels, *map(table.find, columns.categorical)}
    if columns.is_mixed and columns.levels is None:
        categorical |= {each for each in chosen if is_category(engine, table, each)}
    numeric, is_strict = [each for each in chosen if each not in categorical], columns.missing in ("error", "keep")
    casts = as_features(
        engine, table, numeric, source.notation.decimal, is_strict=is_strict, is_default=not columns.features
    )
    numbers, expressions, levels = dict(zip(numeric, casts, strict=True)), dict[str, Sql](), dict[str, Sequence[str]]()
    for each in chosen:
        if each in categorical:
            known = stored_levels.get(each)
            levels[str(each)], flags = one_hot(engine, table, each, known, source.notation.nulls)
            expressions |= {f"{each}={level}": flag for level, flag in zip(levels[each], flags, strict=True)}
        else:
            expressions[str(each)] = numbers[each]
    return expressions, levels


def _without_ids(engine: DuckDB, table: SourceTable, columns: list[str]) -> list[str]:
    """Leave out any column that is called like an id and differs in every row, since it measures nothing."""
    for each in [each for each in columns if _ID_NAME.fullmatch(each)]:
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


def allocate(engine: DuckDB, features: int, count: int, copies: int, may_use_disk: bool) -> Matrix:
    """Allocate the matrix in memory if so many copies of it fit there, or else on disk, or else refuse the job."""
    needed = count * (copies * 8 * features + _BYTES_PER_ROW)
    is_on_disk = may_use_disk and needed > engine.spare_memory
    if is_on_disk:
        needed = count * _BYTES_PER_ROW_ON_DISK
    if needed > engine.spare_memory:
        raise InputError(
            f"{count:,} rows of {counted(features, 'feature')} need {size(needed)} of memory; there is room for "
            f"{size(engine.spare_memory)}. Raise --memory-limit, or cluster some of the rows and `assign` the rest."
        )
    engine.make_room(needed)
    return matrix.empty(features, count, engine.scratch if is_on_disk else None)


def _fill_matrix(
    engine: DuckDB, query: Sql, target: Matrix, names: list[str], columns: FeatureColumns, is_binary: Flags
) -> Features:
    """Put the query's rows into the matrix, as `--missing` says. After the features, the query has the key columns."""
    ids, labels = Ids(engine.scratch if isinstance(target, matrix.DiskMatrix) else None), list[pl.Series]()
    seen, stored, gaps = 0, 0, 0
    with closing(_read_blocks(engine, query, len(names))) as blocks:
        for block, others in blocks:
            first, seen = seen, seen + block.shape[1]
            keys = pl.DataFrame(others if columns.id else [*others, pl.Series("--id", np.arange(first + 1, seen + 1))])
            # A missing value makes both comparisons false.
            if is_binary.any() or not (block.min() >= -_MAX_VALUE and block.max() <= _MAX_VALUE):
                is_gap = ~np.isfinite(block)
                if (is_refused := _refused_cells(block, is_gap, is_binary, columns.missing)).any():
                    row, at = np.argwhere(is_refused.T)[0].tolist()
                    raise _refusal(names[at], first + row, str(keys["--id"][row]), block[at, row], is_binary[at])
                if is_gap.any() and columns.missing == "drop":
                    is_kept = np.asarray(~is_gap.any(axis=0))
                    block, keys = block.compress(is_kept, axis=1), keys.filter(is_kept)
                elif is_gap.any() and columns.missing == "mean":
                    block, gaps = np.where(is_gap, np.array(columns.means)[:, None], block), gaps + int(is_gap.sum())
            target[:, stored : stored + block.shape[1]] = block
            stored += block.shape[1]
            ids.add(keys["--id"])
            if columns.labels:
                labels.append(keys["--init-labels"])
    if not stored:
        raise InputError("Every row lacks some value, so --missing drop leaves none. Use fewer --features.")
    remarks = []
    if seen > stored:
        remarks.append(f"{counted(seen - stored, 'row')} dropped for a missing value.")
    if gaps:
        remarks.append(f"{counted(gaps, 'missing value')} filled with the feature's mean.")
    numbers = pl.concat(labels).rank("dense").to_numpy().astype(np.intp) - 1 if labels else None
    return Features(names, ids, matrix.truncate(target, stored), numbers, Outcome(seen, seen - stored, remarks=remarks))


def _refused_cells(block: Floats, is_gap: Flags, is_binary: Flags, missing: str | None) -> Flags:
    """Mark the values that are too large or should be binary, and the gaps that `--missing` does not allow."""
    is_refused: Flags = np.where(is_binary[:, None], (block != 0) & (block != 1), np.abs(block) > _MAX_VALUE) & ~is_gap
    if missing == "error":
        is_refused |= is_gap
    elif missing == "keep":
        is_refused |= np.isinf(block) | is_gap.all(axis=0)
    return is_refused


def _means(engine: DuckDB, query: Sql, names: Sequence[str]) -> list[float]:
    sums, counts = np.zeros(len(names)), np.zeros(len(names))
    for block, _ in _read_blocks(engine, query, len(names)):
        is_present = np.isfinite(block)
        sums += block.sum(axis=1, where=is_present)
        counts += is_present.sum(axis=1)
    if not counts.all():
        raise InputError(f"Column {names[int(counts.argmin())]} has no values at all. Leave it out with --features.")
    return list(sums / counts)


def _read_blocks(engine: DuckDB, query: Sql, width: int) -> Generator[tuple[Floats, list[pl.Series]], None, None]:
    """Yield each batch's first `width` columns as a matrix, in which a null is NaN, and the others as they are."""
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
