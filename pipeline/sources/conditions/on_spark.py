"""Applies the user's SQL, which is DuckDB's, to rows on a Spark cluster.

Spark runs only what surely means the same there. For the rest, the distinct values of the columns that it mentions
are brought back, DuckDB evaluates it once for each, and the results are joined to the rows on the cluster.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.engines.duck import WORK, working
from pipeline.engines.failures import blame_input
from pipeline.engines.spark import Spark
from pipeline.errors import InputError
from pipeline.sources.columns import Needs, Rows, SourceTable, Usage
from pipeline.sources.conditions import portable, user_sql
from pipeline.sources.origins import Origin
from pipeline.sources.source import Source
from pipeline.sources.values import dates, inference
from pipeline.statements import Sql, aliased, all_of, cast, joined, load, name, sql
from pipeline.text import fold, listed
from pipeline.values import is_number

_MAX_DISTINCT = 10_000_000
_ID = name("(value id)")


class _DistinctValues:
    """The distinct values of some columns, on the cluster and in DuckDB. An id links each one's two copies."""

    def __init__(self, spark: Spark, table: str, rows: Sql, columns: Sequence[str], option: str) -> None:
        self.spark, self.columns = spark, columns
        picks = [name(each) for each in columns] or [sql("1 AS one")]
        query = "SELECT monotonically_increasing_id() AS $id, * FROM (SELECT DISTINCT $picks FROM ($rows) AS source)"
        self.on_cluster = spark.create(table, sql(query, id=_ID, picks=picks, rows=rows))
        if self.on_cluster.rows > _MAX_DISTINCT:
            raise InputError(
                f"{option}: {listed(columns)} have over {_MAX_DISTINCT:,} distinct values, too many to bring back from "
                "Spark. Give the columns types, and keep the SQL to comparisons and arithmetic, or pass a DataFrame."
            )
        copy = spark.local.create(f"local_{table}", spark.fetched(sql("SELECT * FROM $table", table=self.on_cluster)))
        self.local = SourceTable(copy, spark.local.columns(sql("FROM $copy", copy=working(copy))), is_in_order=False)

    def join(self, rows: Sql, alias: str, value: Sql, local_rows: Sql, tests: Sequence[Sql] = ()) -> Sql:
        """Evaluate an expression on the local values, and add it to the cluster's rows. It is null if a test fails."""
        query = "SELECT $id, $value FROM ($rows) AS source WHERE $tests"
        evaluation = sql(query, id=_ID, value=aliased(value, alias), rows=local_rows, tests=all_of(tests))
        results = self.spark.local.create(f"{self.on_cluster}_results", evaluation)
        is_same = all_of(sql("evaluated.$x IS NOT DISTINCT FROM source.$x", x=name(each)) for each in self.columns)
        tables = {"rows": rows, "distinct_values": self.on_cluster, "results": results}
        return load("sources/rows_with_results", **tables, id=_ID, alias=name(alias), is_same=is_same)


@dataclass(frozen=True)
class Evaluator:
    """Applies `--where` and derived columns, such as `--amount`, to the rows of one source."""

    spark: Spark
    origin: Origin
    source: Source

    def filtered(self, rows: Rows, condition: str) -> Sql:
        use, where = user_sql.column_usage([condition]), "SELECT * FROM ($rows) AS source WHERE $test"
        to_convert = inference.candidates(rows.types, use, is_text=self.origin.is_text)
        # With a bare column, Spark would skip a file by its statistics, which leave NaN out.
        columns = {
            fold(each): portable.RemoteColumn(sql("($x + 0)" if kind == "DOUBLE" else "$x", x=name(each)), kind)
            for each, kind in rows.types.items()
            if each not in to_convert
        }
        for_spark, for_duckdb = portable.split(self.spark.local, condition, columns)
        _check_row_by_row("--where", for_duckdb)
        query = prefiltered = sql(where, rows=rows.query, test=all_of(for_spark))
        for at, (mentioned, texts) in enumerate(_group_by_columns(for_duckdb, list(rows.types))):
            values = _DistinctValues(self.spark, f"where_values_{at}", prefiltered, mentioned, "--where")
            converted, passes = self._converted(values, rows, use), f"(passes {at})"
            tests = [user_sql.expression("--where", text) for text in texts]
            with blame_input("--where", f"The source's columns are: {listed(self.origin.every)}."):
                query = sql(where, rows=values.join(query, passes, sql("true"), converted, tests), test=name(passes))
        return query

    def with_number(self, rows: Rows, alias: str, option: str, text: str) -> Sql:
        """Build a query for the rows, with the number that an option's SQL gives added under the alias."""
        if arithmetic := _as_arithmetic(text, rows):
            return sql("SELECT *, $value FROM ($rows) AS source", value=aliased(arithmetic, alias), rows=rows.query)
        _check_row_by_row(option, [text])
        ((mentioned, _),) = _group_by_columns([text], list(rows.types))
        values = _DistinctValues(self.spark, "number_values", rows.query, mentioned, option)
        converted = self._converted(values, rows, user_sql.column_usage([], [text]))
        with blame_input(option, f"The source's columns are: {listed(self.origin.every)}."):
            return values.join(rows.query, alias, user_sql.expression(option, text), converted)

    def _converted(self, values: _DistinctValues, rows: Rows, use: Usage) -> Sql:
        """Give the local values, with text converted to the numbers or dates that the user's SQL takes it for."""
        columns = set(values.columns).intersection(inference.candidates(rows.types, use, is_text=self.origin.is_text))
        table = replace(values.local, locale_clues=self.origin.locale_clues)
        with self.spark.local.setting("search_path", f"{WORK}.main"):
            return inference.typed_rows(self.spark.local, table, columns, self.source, Needs(usage=use)).query


def with_day(spark: Spark, table: SourceTable, column: str, alias: str, date_format: str | None) -> Sql:
    rows = table.rows.query
    if table.types[column].startswith(("DATE", "TIMESTAMP")):
        return sql("SELECT *, $day FROM ($rows) AS source", day=aliased(cast(name(column), "DATE"), alias), rows=rows)
    values = _DistinctValues(spark, "date_values", rows, [column], "--date")
    day = dates.as_day(spark.local, values.local, column, date_format, name(column))
    return values.join(rows, alias, day, values.local.rows.query)


def _check_row_by_row(option: str, texts: Sequence[str]) -> None:
    """Refuse SQL that could give two results for the same values, since it is evaluated only once for them."""
    for text in texts:
        words = user_sql.words(text)
        if user_sql.varies(text, by_row=True) or {"select", "source"} <= words or "over" in words:
            raise InputError(
                f"{option}: with --engine spark, it cannot use random numbers, or look at other rows of `source`."
            )


def _as_arithmetic(text: str, rows: Rows) -> Sql | None:
    """Give the SQL for Spark, if it only adds, subtracts and multiplies numbers, which both engines do alike."""
    columns, terms = {fold(each): (each, kind) for each, kind in rows.types.items()}, []
    words = [word for _, word in user_sql.tokens(text)]
    for word in words:
        column, kind = columns.get(fold(word.strip('"')), ("", ""))
        if is_number(kind) and (kind != "FLOAT" or len(words) == 1) and not word[0].isdigit():
            terms.append(name(column))
        elif word in ("+", "-", "*", "(", ")") or re.fullmatch(r"\d{1,9}(\.\d{1,6})?", word):
            terms.append(Sql(word))
        else:
            return None
    return joined(" ", terms)


def _group_by_columns(texts: Sequence[str], columns: Sequence[str]) -> list[tuple[list[str], list[str]]]:
    """Group conditions that share a column, since one may guard another. Each group is (columns, conditions)."""
    groups: list[tuple[set[str], list[str]]] = []
    for text in texts:
        words = user_sql.words(text)
        mentioned, together = {each for each in columns if fold(each) in words or "columns" in words}, list[str]()
        for group in [group for group in groups if group[0] & mentioned]:
            groups.remove(group)
            mentioned, together = mentioned | group[0], together + group[1]
        groups.append((mentioned, [*together, text]))
    return [([each for each in columns if each in mentioned], together) for mentioned, together in groups]
