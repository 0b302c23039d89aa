"""A source that stays on a Spark cluster: a DataFrame, a catalog table, or Parquet or CSV files."""

import functools
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import blaming
from pipeline.engines.spark import Spark, explained
from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.sources import delimited, inference, paths, typed_files, user_sql
from pipeline.sources.columns import INPUT, RAW, Needs, Table, Usage, check_present, fold, name_columns
from pipeline.statements import Sql, name, sql

_TYPES = {"string": "VARCHAR", "int": "INTEGER", "timestamp_ntz": "TIMESTAMP"}
_EMPTY = "There are no rows in the source."


class _Source(NamedTuple):
    frame: Any
    is_text: bool = False
    # Whether 1.234 could be a thousand and more.
    doubts_points: bool = False


@contextmanager
def read(spark: Spark, options: SourceOptions, needs: Needs) -> Iterator[Table]:
    """As `reader.read`. Text is typed for `--where` by the same SQL, so it means the same on either engine."""
    where = user_sql.expression("--where", options.where) if options.where else sql("true")
    use = user_sql.study([options.where] if options.where else [])
    with blaming("Cannot read the source"):
        with spark.progress.step("read"):
            with explained():
                source = _source(spark.session, spark.local, options, needs)
                raw = _register(spark, source, needs, use)
            if source.is_text:
                _check_decoded(spark, raw)
            typed = [each for each in raw.types if fold(each) in (use.mentioned if source.is_text else use.as_quantity)]
            rows, kept = inference.typed_rows(spark, raw, typed, options, needs, use), needs.among(raw.types)
            query = "SELECT $picks FROM ($rows) AS source WHERE $where"
            selection = sql(query, picks=rows.picks(kept), rows=rows.query, where=where)
            with blaming("--where" if options.where else "Cannot read the source"):
                (spark.create if options.where or source.is_text else spark.view)(INPUT, selection)
        if not spark.rows(sql("SELECT 1 FROM $table LIMIT 1", table=name(INPUT))):
            raise InputError("No row passes --where. Loosen it." if options.where else _EMPTY)
        yield Table(INPUT, {each: raw.types[each] for each in kept})
    spark.drop(INPUT, RAW)


def _register(spark: Spark, source: _Source, needs: Needs, use: Usage) -> Table:
    every = name_columns(source.frame.columns, "The source")
    check_present(needs.named, every, "the source")
    quoted = [f"`{each.replace('`', '``')}`" for each in needs.among(every, use.mentioned)]
    spark.register(RAW, frame := source.frame.toDF(*every).select(*quoted))
    return Table(RAW, {each: _kind(kind) for each, kind in frame.dtypes}, source.doubts_points)


def _source(session: Any, local: DuckDB, options: SourceOptions, needs: Needs) -> _Source:
    if options.is_dataframe or options.table:
        return _Source(session.table(options.table) if options.table else options.source)
    given = [str(each) for each in paths.as_list(options.source)]
    if any("://" in each for each in given):
        if not all(paths.suffix(Path(each)) in (".csv", ".tsv") for each in given):
            return _Source(session.read.parquet(*given))
        delimiter = options.separator or ("\t" if paths.suffix(Path(given[0])) == ".tsv" else ",")
        return _Source(_csv(session, given, delimiter), is_text=True, doubts_points=delimiter == ";")
    found = paths.expand(options.source)
    formats = {paths.format_of(path) for path in found}
    if formats == {"text"}:
        return _text_files(session, found, options, needs)
    if formats != {"parquet"}:
        raise InputError("--engine spark reads Parquet files, CSV files or a catalog --table, one kind at a time.")
    typed_files.select(local, "parquet", found, options, needs)  # Spark would read a file's missing column as nulls.
    is_partitioned = len(given) == 1 and Path(given[0]).is_dir() and any("=" in path.parent.name for path in found)
    return _Source(session.read.parquet(*map(_literal, [Path(given[0])] if is_partitioned else found)))


def _text_files(session: Any, found: list[Path], options: SourceOptions, needs: Needs) -> _Source:
    wanted = [each for _, each in needs.named]
    shapes = {path: shape for path in found if (shape := delimited.inspect(path, options, needs, wanted))}
    frames = []
    for shape, run in itertools.groupby(shapes, shapes.__getitem__):
        first, *rest = run
        check_present(needs.named, shape.columns, first)
        if shape.skipped:
            raise InputError(f"{first} has rows above its header, which --engine spark cannot pass over. Delete them.")
        frames.append(_csv(session, list(map(_literal, [first, *rest])), shape.delimiter).toDF(*shape.columns))
    if not frames:
        raise InputError(_EMPTY)
    whole = functools.reduce(lambda above, below: above.unionByName(below, allowMissingColumns=True), frames)
    return _Source(whole, is_text=True, doubts_points=any(shape.delimiter == ";" for shape in shapes.values()))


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
