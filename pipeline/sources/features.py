"""A table of rows to cluster: ids, and features as finite numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlglot import exp

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.options.clustering import RowOptions
from pipeline.options.fields import Names, names
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources import numbers, values
from pipeline.sources.columns import Needs, Table, aliased, column
from pipeline.sources.reader import read
from pipeline.statements import name, sql
from pipeline.text import counted, size

# The square of anything larger is not a double.
_LARGEST = 1e150
_YES, _NO = r"(?i)\s*(true|t|yes|y|1|1\.0)\s*", r"(?i)\s*(false|f|no|n|0|0\.0)\s*"
_ID = re.compile(r"(?i:(.*[ _])?(id|key|index))|.*[a-z](ID|Id)")
# Copies of the features, and the bookkeeping beside them, that clustering holds at its peak.
_COPIES, _BYTES_PER_ROW = 3, 200


@dataclass(frozen=True)
class Features:
    ids: pl.Series
    names: list[str]
    # A row for each feature and a column for each id, in original units.
    values: NDArray[np.float64]
    labels: pl.Series | None
    outcome: Outcome


def read_features(
    workspace: Workspace,
    options: RowOptions,
    features: Names,
    *,
    is_binary: bool,
    labels: str | None = None,
    means: Sequence[float] | None = None,
) -> Features:
    """`means` are what `--missing mean` fills in, where they are not to come from these rows."""
    if is_binary and options.missing == "mean":
        raise InputError(
            "--missing mean would give a binary feature a value that is neither 0 nor 1. Use --missing drop."
        )
    engine, wanted = workspace.engine, names(features)
    keys = {flag: each for flag, each in (("--id", options.id), ("--init-labels", labels)) if each}
    named = [*keys.items(), *(("The stored clustering" if means else "--features", each) for each in wanted)]
    with read(workspace, options, Needs(named, identifiers=list(keys.values()), wants_the_rest=not wanted)) as table:
        chosen = list(dict.fromkeys(map(table.find, wanted))) or table.others(keys.values())
        if not chosen:
            raise InputError("The source has no named column to use as a feature. Name some with --features.")
        _check_room(engine, table, len(chosen))
        picks = [
            aliased(each, f"f{at}")
            for at, each in enumerate(_numbers(engine, table, chosen, options, is_default=not wanted))
        ]
        for flag, each in keys.items():
            values.check_plain(flag, each, kind := table.types[table.find(each)])
            picks.append(aliased(values.as_key(column(each), kind), flag))
        frame = engine.frame(exp.select(*picks).from_(table.name))
    frame = frame.with_row_index("row", 1)
    for flag, each in keys.items():
        _check_key(frame, flag, each)
    outcome = Outcome(len(frame))
    frame = _without_gaps(frame, chosen, options.missing, means, outcome)
    matrix = np.empty((len(chosen), len(frame)))
    for at, feature in enumerate(chosen):
        matrix[at] = frame[f"f{at}"].to_numpy()
        _check_range(frame, at, feature, is_binary)
        if not wanted and _ID.fullmatch(feature):
            workspace.progress.notice(
                f"{feature} is used as a feature, but it looks like an id. If it is one, give --id {feature}."
            )
    ids = frame["--id"] if options.id else frame["row"].cast(pl.String)
    return Features(
        ids.alias("id"), [str(each) for each in chosen], matrix, frame["--init-labels"] if labels else None, outcome
    )


def _numbers(
    engine: DuckDB, table: Table, chosen: Sequence[str], options: RowOptions, *, is_default: bool
) -> list[exp.Expr]:
    found: dict[str, exp.Expr] = {}
    spellings = []
    hint = (
        "If it is no feature, give it as --id, or name the features with --features."
        if is_default
        else "Leave it out of --features."
    )
    for each in chosen:
        kind = table.types[each]
        if values.is_number(kind) or kind == "BOOLEAN":
            found[each] = column(each)
        elif kind != "VARCHAR" and not kind.startswith("ENUM"):
            raise InputError(f"Column {each} holds a {kind}, not a number. {hint}")
        elif (spelling := numbers.spelling(engine, table.name, each)).is_numeric:
            spellings.append(spelling)
        elif _is_yes_or_no(engine, table, each, is_strict=options.missing == "error" or spelling.has_numbers):
            found[each] = values.fill(
                "CASE WHEN REGEXP_FULL_MATCH(:x, :yes) THEN 1 WHEN REGEXP_FULL_MATCH(:x, :no) THEN 0 END",
                x=column(each),
                yes=_YES,
                no=_NO,
            )
        elif not spelling.has_numbers:
            cell = spelling.styles["text"]
            raise InputError(f"{numbers.place(engine, table, each, cell)}: {cell!r} is text, not a number. {hint}")
        else:
            spellings.append(spelling)
    found |= numbers.as_numbers(engine, table, spellings, options.decimal, text_is_missing=options.missing != "error")
    return [exp.cast(found[each], "DOUBLE") for each in chosen]


def _is_yes_or_no(engine: DuckDB, table: Table, of: str, *, is_strict: bool) -> bool:
    """Unless strict, other text is allowed beside the answers, since --missing says what to do with it."""
    query = (
        "SELECT count(*) FILTER (regexp_full_match($cell, $yes) OR regexp_full_match($cell, $no)), count(*) "
        "FROM $table WHERE NOT regexp_full_match($cell, $missing)"
    )
    answers, cells = engine.row(
        sql(query, cell=name(of), table=name(table.name), yes=_YES, no=_NO, missing=numbers.MISSING)
    )
    return bool(answers == cells if is_strict else answers * 4 > cells * 3)


def _check_room(engine: DuckDB, table: Table, width: int) -> None:
    (rows,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
    if (needed := rows * (_COPIES * 8 * width + _BYTES_PER_ROW)) > engine.spare_memory:
        raise InputError(
            f"{rows:,} rows of {counted(width, 'feature')} need {size(needed)} of memory; there is room for "
            f"{size(max(engine.spare_memory, 0))}. Raise --memory-limit, "
            "or cluster some of the rows and `assign` the rest."
        )


def _check_key(frame: pl.DataFrame, flag: str, of: str) -> None:
    if frame[flag].has_nulls():
        raise InputError(
            f"{flag}: column {of}, row {frame.filter(pl.col(flag).is_null())['row'][0]:,} is empty. "
            "Every row needs one."
        )
    if flag == "--id" and frame[flag].n_unique() < len(frame):
        twice = frame.filter(pl.col(flag).is_duplicated())[flag][0]
        first, second, *_ = frame.filter(pl.col(flag) == twice)["row"]
        raise InputError(
            f"--id: {twice!r} is a duplicate, in rows {first:,} and {second:,} of column {of}. "
            "Each row needs its own id; "
            "`basketry customers` sums sales lines to one row per customer."
        )


def _without_gaps(
    frame: pl.DataFrame, chosen: Sequence[str], missing: str, means: Sequence[float] | None, outcome: Outcome
) -> pl.DataFrame:
    is_present = {at: pl.col(f"f{at}").is_finite().fill_null(False) for at in range(len(chosen))}
    gaps = {at: gap for at, gap in enumerate(frame.select((~each).sum() for each in is_present.values()).row(0)) if gap}
    for at, gap in gaps.items():
        if missing == "error":
            row = frame.filter(~is_present[at]).row(0, named=True)
            problem = "infinite" if row[f"f{at}"] in (np.inf, -np.inf) else "missing"
            raise InputError(
                f"{_place(row, chosen[at])}: the value is {problem} ({counted(gap, 'such row')}). "
                "Correct it, or use --missing drop or --missing mean."
            )
        if gap == len(frame) and not (means and missing == "mean"):
            raise InputError(f"Column {chosen[at]} has no values at all. Leave it out with --features.")
    if gaps and missing == "drop":
        frame = frame.filter(*(is_present[at] for at in gaps))
        outcome.rows_skipped = outcome.rows_read - len(frame)
        outcome.remarks.append(f"{counted(outcome.rows_skipped, 'row')} dropped for a missing value.")
        if frame.is_empty():
            raise InputError("Every row lacks some value, so --missing drop leaves none. Use fewer --features.")
    elif gaps:
        kept = {at: pl.when(is_present[at]).then(pl.col(f"f{at}")) for at in gaps}
        frame = frame.with_columns(each.fill_null(means[at] if means else each.mean()) for at, each in kept.items())
        outcome.remarks.append(f"{counted(sum(gaps.values()), 'missing value')} filled with the feature's mean.")
    return frame


def _check_range(frame: pl.DataFrame, at: int, feature: str, is_binary: bool) -> None:
    value = frame[f"f{at}"]
    if (is_bad := ~value.is_in([0.0, 1.0]) if is_binary else value.abs() > _LARGEST).any():
        row = frame.filter(is_bad).row(0, named=True)
        problem = (
            "is not binary, as this --distance needs: use 0/1, true/false or yes/no"
            if is_binary
            else "is too large to square"
        )
        raise InputError(
            f"{_place(row, feature)}: {row[f'f{at}']:g} {problem}. Correct it, or leave it out with --features."
        )


def _place(row: dict[str, object], feature: str) -> str:
    return f"Column {feature}, row {row['row']:,}" + (f" (id {row['--id']})" if "--id" in row else "")
