"""A source that stays on a Spark cluster: a DataFrame, a catalog table, or Parquet or CSV files."""

import functools
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import blaming
from pipeline.engines.spark import Spark, explained
from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.sources import delimited, files, inference, paths, user_sql
from pipeline.sources.columns import INPUT, RAW, Needs, Table, check_present, fold, name_columns
from pipeline.statements import Sql, aliased, name, sql

_TYPES = {"string": "VARCHAR", "int": "INTEGER", "timestamp_ntz": "TIMESTAMP"}


@contextmanager
def read(spark: Spark, local: DuckDB, options: SourceOptions, needs: Needs) -> Iterator[Table]:
    """As `reader.read`. Text is typed for `--where` by the same SQL, so it means the same on either engine."""
    where = user_sql.expression("--where", options.where) if options.where else sql("true")
    use = user_sql.study([options.where] if options.where else [])
    with blaming("Cannot read the source"):
        with spark.progress.step("read"):
            with explained():
                frame, is_text, doubts_points = _frame(spark.session, local, options, needs)
                every = name_columns(frame.columns, "The source")
                check_present(needs.named, every, "the source")
                kept = needs.among(every, use.mentioned)
                frame = frame.toDF(*every).select(*(f"`{each.replace('`', '``')}`" for each in kept))
                spark.register(RAW, frame)
            raw = Table(RAW, {each: _kind(kind) for each, kind in frame.dtypes}, doubts_points)
            if is_text:
                _check_decoded(spark, raw)
            typed = use.mentioned if is_text else use.as_quantity
            rows = inference.typed_rows(spark, raw, [each for each in kept if fold(each) in typed], options, needs, use)
            picks = [aliased(name(rows.as_typed.get(each, each)), each) for each in needs.among(kept)]
            selection = sql(
                "SELECT $picks FROM ($rows) AS source WHERE $where", picks=picks, rows=rows.query, where=where
            )
            with blaming("--where" if options.where else "Cannot read the source"):
                (spark.create if options.where or is_text else spark.view)(INPUT, selection)
        if not spark.rows(sql("SELECT 1 FROM $table LIMIT 1", table=name(INPUT))):
            raise InputError(
                "No row passes --where. Loosen it." if options.where else "There are no rows in the source."
            )
        yield Table(INPUT, {each: raw.types[each] for each in needs.among(kept)})
    spark.drop(INPUT, RAW)


def _frame(session: Any, local: DuckDB, options: SourceOptions, needs: Needs) -> tuple[Any, bool, bool]:
    """The rows; whether they are from text files; and whether 1.234 in them could be a thousand and more."""
    if options.is_dataframe or options.table:
        return session.table(options.table) if options.table else options.source, False, False
    given = [str(each) for each in paths.as_list(options.source)]
    if any("://" in each for each in given):
        if not all(paths.suffix(Path(each)) in (".csv", ".tsv") for each in given):
            return session.read.parquet(*given), False, False
        delimiter = options.separator or ("\t" if paths.suffix(Path(given[0])) == ".tsv" else ",")
        return _csv(session, given, delimiter), True, delimiter == ";"
    found = paths.expand(options.source)
    formats = {paths.format_of(path) for path in found}
    if formats == {"parquet"}:
        files.typed(local, "parquet", found, options, needs)  # Spark would read a file's missing column as nulls.
        is_one_folder = len(given) == 1 and Path(given[0]).is_dir() and any("=" in path.parent.name for path in found)
        return (
            session.read.parquet(*(_literal(path) for path in ([Path(given[0])] if is_one_folder else found))),
            False,
            False,
        )
    if formats != {"text"}:
        raise InputError("--engine spark reads Parquet files, CSV files or a catalog --table, one kind at a time.")
    wanted = [each for _, each in needs.named]
    shapes = {path: shape for path in found if (shape := delimited.inspect(path, options, needs, wanted))}
    frames = []
    for shape, run in itertools.groupby(shapes, shapes.__getitem__):
        alike = list(run)
        check_present(needs.named, shape.columns, alike[0])
        if shape.skipped:
            raise InputError(
                f"{alike[0]} has rows above its header, which --engine spark cannot pass over. Delete them."
            )
        frames.append(_csv(session, list(map(_literal, alike)), shape.delimiter).toDF(*shape.columns))
    if not frames:
        raise InputError("There are no rows in the source.")
    whole = functools.reduce(lambda above, below: above.unionByName(below, allowMissingColumns=True), frames)
    return whole, True, any(shape.delimiter == ";" for shape in shapes.values())


def _csv(session: Any, names: list[str], delimiter: str) -> Any:
    """Strictly: a row of the wrong length, or with a stray quote, fails the run. Empty rows are passed over."""
    strict = {"mode": "FAILFAST", "unescapedQuoteHandling": "RAISE_ERROR", "columnPruning": "false"}
    reader = session.read.options(
        header=True, sep=delimiter, escape='"', multiLine=True, ignoreLeadingWhiteSpace=True, **strict
    )
    return reader.csv(names).dropna("all")


def _check_decoded(spark: Spark, raw: Table) -> None:
    """Spark puts a replacement character where bytes are not UTF-8, which would make different items one."""
    tests = Sql(" OR ".join(sql("contains($each, $mark)", each=name(each), mark="\ufffd") for each in raw.types))
    for row in spark.rows(sql("SELECT * FROM $raw WHERE $tests LIMIT 1", raw=name(raw.name), tests=tests)):
        raise InputError(f"The row {row} is not UTF-8 text, which is all that --engine spark reads. Save it as UTF-8.")


def _literal(path: Path) -> str:
    return "".join("\\" + each if each in "[]{}*?\\" else each for each in str(path.absolute()))


def _kind(kind: str) -> str:
    return "VARCHAR[]" if kind.startswith("array") else _TYPES.get(kind, kind.upper())
