"""A table of rows to cluster: features as a matrix of finite numbers, and their ids in the working table `ids`."""

import re
import shlex
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline import matrix
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.matrix import Floats, Indices, Matrix
from pipeline.options.clustering import RowOptions
from pipeline.options.fields import Names, names
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.checks import totals
from pipeline.sources.columns import Needs, Table
from pipeline.sources.reader import read
from pipeline.sources.source import source_of
from pipeline.sources.values import text as values
from pipeline.sources.values.features import as_features
from pipeline.statements import Query, aliased, load, name, sql
from pipeline.text import counted, size

# The square of anything larger is not a double.
_LARGEST = 1e150
_ID = re.compile(
    r"(?i:(.*[\W_])?(id|key)\W*(no|nr|number)?\W*|index|#|row\W*(no|number)?|customer\W*(no|number|#)\W*)|.*[a-z](ID|Id)"
)
# At its peak, clustering holds so many copies of the features, and so many bytes beside each row. With the features
# in a file, it holds only the last.
_COPIES, _BYTES_PER_ROW, _BYTES_PER_SPOOLED_ROW = 3, 200, 60
_VALUES_PER_BATCH = 1_000_000


@dataclass(frozen=True)
class Features:
    names: list[str]
    # In original units.
    values: Matrix
    # The user's labels, as numbers from 0.
    labels: Indices | None
    outcome: Outcome


def read_features(
    workspace: Workspace,
    options: RowOptions,
    features: Names,
    *,
    is_binary: bool,
    may_spool: bool,
    labels: str | None = None,
    means: Sequence[float] | None = None,
) -> Features:
    """`means` are what `--missing mean` fills in, where they are not to come from these rows."""
    if is_binary and options.missing == "mean":
        raise InputError("--missing mean would make a binary feature neither 0 nor 1. Use --missing drop.")
    engine, wanted = workspace.engine, names(features)
    keys = {flag: each for flag, each in (("--id", options.id), ("--init-labels", labels)) if each}
    named = [*keys.items(), *(("The stored clustering" if means else "--features", each) for each in wanted)]
    identifiers = list(keys.values())
    needs = Needs(
        named, identifiers[: bool(options.id)], identifiers=identifiers, wants_first=True, wants_the_rest=not wanted
    )
    with read(workspace, source_of(options), needs) as table:
        chosen = list(dict.fromkeys(map(table.find, wanted))) or _not_ids(engine, table, table.others(identifiers))
        if not chosen:
            raise InputError("The source has no named column to use as a feature. Name some with --features.")
        (count,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
        room = _room(engine, len(chosen), count, may_spool)
        _load_keys(engine, table, keys, count)
        picks = as_features(
            engine, table, chosen, options.decimal, is_strict=options.missing == "error", is_default=not wanted
        )
        if table.has_text and not options.id:
            totals.check_last_row(engine, table, picks)
        query = table.select({f"f{at}": each for at, each in enumerate(picks)})
        if options.missing == "mean":
            means = means or _means(engine, query, chosen)
        outcome = Outcome(count)
        is_kept = _fill(engine, query, room, chosen, options.missing, means, is_binary, outcome)
    if outcome.rows_skipped:
        with engine.borrowing(pl.DataFrame({"is_kept": is_kept})) as mask:
            engine.create("ids", sql("SELECT ids.* FROM ids POSITIONAL JOIN ($mask) WHERE is_kept", mask=mask))
    given = None
    if labels:
        given = engine.frame(sql("SELECT label FROM ids"))["label"].rank("dense").to_numpy().astype(np.intp) - 1
    return Features([str(each) for each in chosen], matrix.first(room, count - outcome.rows_skipped), given, outcome)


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


def _room(engine: DuckDB, width: int, count: int, may_spool: bool) -> Matrix:
    needed = count * (_COPIES * 8 * width + _BYTES_PER_ROW)
    is_spooled = may_spool and needed > engine.spare_memory
    if (needed := count * _BYTES_PER_SPOOLED_ROW if is_spooled else needed) > engine.spare_memory:
        raise InputError(
            f"{count:,} rows of {counted(width, 'feature')} need {size(needed)} of memory; there is room for "
            f"{size(engine.spare_memory)}. Raise --memory-limit, or cluster some of the rows and `assign` the rest."
        )
    engine.make_room(needed)
    return matrix.empty(width, count, engine.scratch if is_spooled else None)


def _load_keys(engine: DuckDB, table: Table, keys: dict[str, str], count: int) -> None:
    called = {"--id": "id", "--init-labels": "label"}
    picks: list[Query] = [] if "--id" in keys else [sql("CAST(row_number() OVER () AS VARCHAR) AS id")]
    for flag, each in keys.items():
        values.check_plain(flag, each, kind := table.type_of(each))
        picks.append(aliased(values.as_key(name(each), kind), called[flag]))
    rows = name(table.name) if keys else sql("range($count)", count=count)
    engine.create("ids", sql("SELECT $picks FROM $rows", picks=picks, rows=rows))
    for flag, each in keys.items():
        if row := engine.row(sql("SELECT min(rowid) + 1 FROM ids WHERE $key IS NULL", key=name(called[flag])))[0]:
            raise InputError(f"{flag}: column {each}, row {row:,} is empty. Every row needs one.")
    for twice, first, last in engine.rows(load("sources/duplicate_id")) if "--id" in keys else ():
        raise InputError(
            f"--id: {twice!r} is a duplicate, in rows {first:,} and {last:,} of column {keys['--id']}. Each row needs "
            "its own id; `basketry customers` sums sales lines to one row per customer."
        )


def _fill(
    engine: DuckDB,
    query: Query,
    room: Matrix,
    chosen: Sequence[str],
    missing: str,
    means: Sequence[float] | None,
    is_binary: bool,
    outcome: Outcome,
) -> NDArray[np.bool]:
    """Put the rows into the matrix, as `--missing` says, and return which were kept."""
    is_kept, seen, stored, gaps = np.ones(room.shape[1], bool), 0, 0, 0
    for block in (blocks := _blocks(engine, query, len(chosen))):
        is_gap, here = ~np.isfinite(block), slice(seen, seen + block.shape[1])
        is_odd = ((block != 0) & (block != 1) if is_binary else np.abs(block) > _LARGEST) & ~is_gap
        if (is_bad := is_odd | is_gap if missing == "error" else is_odd).any():
            row, feature = np.argwhere(is_bad.T)[0].tolist()
            blocks.close()
            raise _refusal(engine, chosen[feature], seen + row, block[feature, row], is_binary)
        if is_gap.any() and missing == "drop":
            is_kept[here] = ~is_gap.any(axis=0)
            block = block.compress(is_kept[here], axis=1)
        elif is_gap.any():
            block, gaps = np.where(is_gap, np.array(means)[:, None], block), gaps + int(is_gap.sum())
        room[:, stored : stored + block.shape[1]] = block
        seen, stored = here.stop, stored + block.shape[1]
    if not stored:
        raise InputError("Every row lacks some value, so --missing drop leaves none. Use fewer --features.")
    outcome.rows_skipped = seen - stored
    outcome.remarks += [f"{counted(seen - stored, 'row')} dropped for a missing value."] * (seen > stored)
    outcome.remarks += [f"{counted(gaps, 'missing value')} filled with the feature's mean."] * (gaps > 0)
    return is_kept


def _means(engine: DuckDB, query: Query, chosen: Sequence[str]) -> list[float]:
    sums, counts = np.zeros(len(chosen)), np.zeros(len(chosen))
    for block in _blocks(engine, query, len(chosen)):
        is_present = np.isfinite(block)
        sums += block.sum(axis=1, where=is_present)
        counts += is_present.sum(axis=1)
    if not counts.all():
        raise InputError(f"Column {chosen[int(counts.argmin())]} has no values at all. Leave it out with --features.")
    return list(sums / counts)


def _blocks(engine: DuckDB, query: Query, width: int) -> Generator[Floats, None, None]:
    """A null comes as NaN."""
    for batch in engine.batches(query, max(2048, _VALUES_PER_BATCH // width)):
        yield pl.DataFrame(batch).to_numpy(order="fortran").T  # Arrow's own way to NumPy loads pandas.


def _refusal(engine: DuckDB, feature: str, row: int, value: float, is_binary: bool) -> InputError:
    (key,) = engine.row(sql("SELECT id FROM ids WHERE rowid = $row", row=row))
    place = f"Column {feature}, row {row + 1:,}" + (f" (id {key})" if key != str(row + 1) else "")
    if not np.isfinite(value):
        problem = "missing" if np.isnan(value) else "infinite"
        return InputError(f"{place}: the value is {problem}. Correct it, or use --missing drop or --missing mean.")
    problem = "is not binary (0/1, true/false or yes/no), as this --distance needs" if is_binary else "is too large"
    return InputError(f"{place}: {value:g} {problem}. Correct it, or leave it out with --features.")
