"""`--where` on a cluster. What only DuckDB can judge, it judges here, once for each distinct value of its columns."""

from collections.abc import Sequence

from pipeline.engines.duck import WORK, working
from pipeline.engines.failures import blaming
from pipeline.engines.spark import Spark
from pipeline.errors import InputError
from pipeline.sources.columns import Needs, Rows, Table, fold
from pipeline.sources.conditions import portable, user_sql
from pipeline.sources.source import Source
from pipeline.sources.values import inference
from pipeline.statements import Sql, all_of, load, name, sql
from pipeline.text import listed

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
    if any(user_sql.varies(text, by_row=True) or {"select", "source"} <= user_sql.words(text) for text in rest):
        raise InputError(
            "--where: with --engine spark, a condition cannot use random numbers, or select from `source`."
        )
    sure = sql("SELECT * FROM ($rows) AS source WHERE $tests", rows=rows.query, tests=all_of(tests))
    for at, (mentioned, texts) in enumerate(_by_columns(rest, list(rows.types))):
        picks = [name(each) for each in mentioned] or [sql("1 AS one")]
        cases = spark.create(f"cases_{at}", load("sources/conditions/cases", case=_CASE, columns=picks, rows=sure))
        if cases.rows > MOST_CASES:
            raise InputError(
                f"--where: {listed(mentioned)} have over {MOST_CASES:,} distinct values, too many to bring back from "
                "Spark. Compare each column with constants, or filter a DataFrame and pass that."
            )
        spark.bring_back(cases)
        types = spark.local.columns(sql("FROM $cases", cases=working(cases)))
        table = Table(cases, types, like.signs, is_in_order=False)
        candidates = [each for each in mentioned if each in typed]
        with spark.local.setting("search_path", f"{WORK}.main"):
            judged = inference.typed_rows(spark.local, table, candidates, source, Needs(), use)
        where = all_of(user_sql.expression("--where", text) for text in texts)
        with blaming("--where", f"The source's columns are: {listed(like.types)}."):
            passing = spark.send(
                f"passing_{at}",
                sql("SELECT $case FROM ($rows) AS source WHERE $where", case=_CASE, rows=judged.query, where=where),
            )
        same = all_of(sql("passed.$x IS NOT DISTINCT FROM source.$x", x=name(each)) for each in mentioned)
        tests.append(load("sources/conditions/has_passed", cases=cases, passing=passing, case=_CASE, is_same=same))
    return all_of(tests)


def _by_columns(texts: Sequence[str], columns: Sequence[str]) -> list[tuple[list[str], list[str]]]:
    """Conditions that share a column are judged together, since one may guard another."""
    groups: list[tuple[set[str], list[str]]] = []
    for text in texts:
        words = user_sql.words(text)
        mentioned, joined = {each for each in columns if fold(each) in words or "columns" in words}, list[str]()
        for group in [group for group in groups if group[0] & mentioned]:
            groups.remove(group)
            mentioned, joined = mentioned | group[0], joined + group[1]
        groups.append((mentioned, [*joined, text]))
    return [([each for each in columns if each in mentioned], joined) for mentioned, joined in groups]
