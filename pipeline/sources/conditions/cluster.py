"""The user's SQL on a cluster. What only DuckDB can work out, it does here, once for each value of its columns."""

import re
from collections.abc import Sequence, Set

from pipeline.engines import WorkingTable
from pipeline.engines.duck import WORK, working
from pipeline.engines.failures import blaming
from pipeline.engines.spark import Spark
from pipeline.errors import InputError
from pipeline.sources.columns import Needs, Rows, Table
from pipeline.sources.conditions import portable, user_sql
from pipeline.sources.source import Source
from pipeline.sources.values import dates, inference
from pipeline.statements import Sql, aliased, all_of, cast, joined, load, name, sql
from pipeline.text import fold, listed
from pipeline.values import is_number

MOST_CASES = 10_000_000
_CASE = name("(case)")


def condition(spark: Spark, rows: Rows, source: Source, like: Table, *, is_text: bool) -> Sql:
    """A condition on `source`, which are the rows. `like` has what their files show of how numbers are written."""
    use = user_sql.study([source.where or "true"])
    typed = inference.candidates(rows.types, use, is_text=is_text)
    # With a bare column, Spark would pass over a file by its statistics, which leave NaN out.
    columns = {
        fold(each): portable.Column(sql("($x + 0)" if kind == "DOUBLE" else "$x", x=name(each)), kind)
        for each, kind in rows.types.items()
        if each not in typed
    }
    tests, rest = portable.split(spark.local, source.where, columns)
    _check_rowwise("--where", rest)
    sure = sql("SELECT * FROM ($rows) AS source WHERE $tests", rows=rows.query, tests=all_of(tests))
    for at, (mentioned, texts) in enumerate(_by_columns(rest, list(rows.types))):
        cases, known = _cases(spark, f"cases_{at}", sure, mentioned, "--where", like)
        with spark.local.setting("search_path", f"{WORK}.main"):
            judged = inference.typed_rows(spark.local, known, set(mentioned) & set(typed), source, Needs(), use)
        where = all_of(user_sql.expression("--where", text) for text in texts)
        with blaming("--where", f"The source's columns are: {listed(like.types)}."):
            query = sql("SELECT $case FROM ($rows) AS source WHERE $where", case=_CASE, rows=judged.query, where=where)
            passing = spark.local.create(f"passing_{at}", query)
        same = _is_same("passed", mentioned)
        tests.append(load("sources/conditions/has_passed", cases=cases, passing=passing, case=_CASE, is_same=same))
    return all_of(tests)


def with_number(
    spark: Spark, rows: Rows, alias: str, asked: tuple[str, str], source: Source, like: Table, *, is_text: bool
) -> Sql:
    """The rows with a further column, from an option and its SQL."""
    option, text = asked
    if arithmetic := _as_arithmetic(text, rows):
        return sql("SELECT *, $value FROM ($rows) AS source", value=aliased(arithmetic, alias), rows=rows.query)
    _check_rowwise(option, [text])
    use, ((mentioned, _),) = user_sql.study([], [text]), _by_columns([text], list(rows.types))
    cases, known = _cases(spark, "number_cases", rows.query, mentioned, option, like)
    typed = set(mentioned) & set(inference.candidates(rows.types, use, is_text=is_text))
    with spark.local.setting("search_path", f"{WORK}.main"):
        judged = inference.typed_rows(spark.local, known, typed, source, Needs(), use)
    with blaming(option, f"The source's columns are: {listed(like.types)}."):
        return _joined(
            spark, rows.query, cases, mentioned, judged.query, aliased(user_sql.expression(option, text), alias), alias
        )


def with_day(spark: Spark, table: Table, column: str, alias: str, date_format: str | None) -> Sql:
    """The table's rows, with the calendar day of a column."""
    rows = sql("SELECT * FROM $table", table=name(table.name))
    if table.types[column].startswith(("DATE", "TIMESTAMP")):
        return sql("SELECT *, $day FROM ($rows) AS source", day=aliased(cast(name(column), "DATE"), alias), rows=rows)
    cases, known = _cases(spark, "day_cases", rows, [column], "--date", table)
    day = aliased(dates.as_day(spark.local, known, column, date_format, name(column)), alias)
    return _joined(spark, rows, cases, [column], sql("FROM $known", known=name(known.name)), day, alias)


def _cases(
    spark: Spark, table: str, rows: Sql, columns: Sequence[str], option: str, like: Table
) -> tuple[WorkingTable, Table]:
    """The columns' distinct values, numbered: on the cluster, and here."""
    picks = [name(each) for each in columns] or [sql("1 AS one")]
    cases = spark.create(table, load("sources/conditions/cases", case=_CASE, columns=picks, rows=rows))
    if cases.rows > MOST_CASES:
        raise InputError(
            f"{option}: {listed(columns)} have over {MOST_CASES:,} distinct values, too many to bring back from "
            "Spark. Give the columns types, and keep the SQL to comparisons and arithmetic, or pass a DataFrame."
        )
    known = spark.local.create(f"known_{table}", spark.fetched(sql("SELECT * FROM $cases", cases=cases)))
    return cases, Table(
        known, spark.local.columns(sql("FROM $known", known=working(known))), like.signs, is_in_order=False
    )


def _joined(
    spark: Spark, rows: Sql, cases: WorkingTable, columns: Sequence[str], known: Sql, value: Sql, alias: str
) -> Sql:
    query = sql("SELECT $case, $value FROM ($known) AS source", case=_CASE, value=value, known=known)
    values = {"values": spark.local.create(f"values_{cases}", query), "is_same": _is_same("known", columns)}
    return load("sources/conditions/with_values", rows=rows, cases=cases, case=_CASE, alias=name(alias), **values)


def _is_same(table: str, columns: Sequence[str]) -> Sql:
    return all_of(sql("$own IS NOT DISTINCT FROM source.$x", own=name(table, each), x=name(each)) for each in columns)


def _check_rowwise(option: str, texts: Sequence[str]) -> None:
    if any(user_sql.varies(text, by_row=True) or _looks_across(user_sql.words(text)) for text in texts):
        raise InputError(
            f"{option}: with --engine spark, it cannot use random numbers, or look at other rows of `source`."
        )


def _looks_across(words: Set[str]) -> bool:
    return {"select", "source"} <= words or "over" in words


def _as_arithmetic(text: str, rows: Rows) -> Sql | None:
    """The SQL, if it only adds, subtracts and multiplies numbers, which both engines do alike."""
    kinds, parts = {fold(each): (each, kind) for each, kind in rows.types.items()}, []
    words = [word for _, word in user_sql.tokens(text)]
    for word in words:
        column, kind = kinds.get(fold(word.strip('"')), ("", ""))
        if is_number(kind) and (kind != "FLOAT" or len(words) == 1) and not word[0].isdigit():
            parts.append(name(column))
        elif word in ("+", "-", "*", "(", ")") or re.fullmatch(r"\d{1,9}(\.\d{1,6})?", word):
            parts.append(Sql(word))
        else:
            return None
    return joined(" ", parts)


def _by_columns(texts: Sequence[str], columns: Sequence[str]) -> list[tuple[list[str], list[str]]]:
    """Conditions that share a column are judged together, since one may guard another."""
    groups: list[tuple[set[str], list[str]]] = []
    for text in texts:
        words = user_sql.words(text)
        mentioned, together = {each for each in columns if fold(each) in words or "columns" in words}, list[str]()
        for group in [group for group in groups if group[0] & mentioned]:
            groups.remove(group)
            mentioned, together = mentioned | group[0], together + group[1]
        groups.append((mentioned, [*together, text]))
    return [([each for each in columns if each in mentioned], together) for mentioned, together in groups]
