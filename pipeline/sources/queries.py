"""`--query`: the user's SELECT over a source, and the returns and totals that it could hide."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pipeline.engines.duck import DuckDB, working
from pipeline.engines.failures import blaming, tidying
from pipeline.errors import InputError
from pipeline.sources import returns
from pipeline.sources.checks import totals
from pipeline.sources.columns import Needs, Rows, check_present, is_quantity, renamed
from pipeline.sources.conditions import user_sql
from pipeline.sources.origins import Origin
from pipeline.sources.source import Source
from pipeline.sources.values import cleaning
from pipeline.statements import Sql, aliased, name, sql
from pipeline.text import fold, listed


@contextmanager
def dropping_source(engine: DuckDB, found: Origin) -> Iterator[None]:
    try:
        yield
    finally:
        if found.query:
            with tidying():
                engine.quietly(sql("DROP VIEW IF EXISTS temp.source"))


def queried(
    engine: DuckDB, found: Origin, source: Source, needs: Needs, suspects: Sequence[totals.Total]
) -> tuple[Rows, str | None, int]:
    """The query's rows, and what `_settle_returns` gives."""
    assert found.query
    is_pivot = user_sql.is_pivot(found.query)

    def run(test: Sql) -> Rows:
        query = sql("SELECT * FROM $query", query=user_sql.query(found.query or ""))
        if found.rows:
            view = "CREATE OR REPLACE TEMP VIEW source AS SELECT $columns FROM ($rows) WHERE $test"
            engine.execute(sql(view, columns=list(map(name, found.rows.columns)), rows=found.rows.query, test=test))
        with blaming("--query", f"The columns of `source` are: {listed(found.every)}." if found.every else ""):
            if is_pivot:
                engine.execute(sql("CREATE OR REPLACE TABLE $table AS $query", table=working("pivoted"), query=query))
            return renamed(engine, sql("FROM $table", table=working("pivoted")) if is_pivot else query, "The query")

    for each in suspects:  # A query has left out a row of totals if it gives the same without that row.
        assert found.rows
        if _checksum(engine, run(totals.without([each], found.rows))) != _checksum(engine, run(sql("true"))):
            raise totals.refusal(each)
    rows = run(sql("true"))
    check_present(needs.named, rows.columns, "the query")
    hidden, returned = None, 0
    if found.rows and needs.wants_quantity and not any(map(is_quantity, rows.columns)):
        hidden, returned = _settle_returns(engine, found, source, needs, run)
    given = {each: each for each in found.every}  # A column that had no name still has none.
    cleaned = {
        given.get(each, each): cleaning.cleaned(name(each), kind, source.notation.nulls)
        for each, kind in rows.types.items()
    }
    picks = [aliased(value, each) for each, (value, _) in cleaned.items()]
    query = sql("SELECT $picks FROM ($rows)", picks=picks, rows=rows.query)
    return Rows(query, {each: kind for each, (_, kind) in cleaned.items()}), hidden, returned


def _checksum(engine: DuckDB, rows: Rows) -> tuple[object, ...]:
    query = sql("SELECT count(*), sum(hash($all)) FROM ($rows)", all=list(map(name, rows.columns)), rows=rows.query)
    with blaming("--query"):
        return engine.row(query)


def _settle_returns(
    engine: DuckDB, found: Origin, source: Source, needs: Needs, run: Callable[[Sql], Rows]
) -> tuple[str | None, int]:
    """For a query that leaves the quantity behind. `run` makes it see only the rows that pass a test.

    Gives the quantity if returns remain among the query's rows, and how many were taken out before it.
    """
    assert found.rows and found.query
    columns = returns.candidates(found.rows.columns, found.looked_up)
    if not (quantity := returns.quantity(engine, found.rows, columns)):
        return None, 0
    is_return = returns.is_return(found.rows, quantity)
    if needs.returns == "keep":
        is_return = sql("$test AND NOT $is_zero", test=is_return, is_zero=returns.is_cancelled(found.rows, quantity))
    (returned,) = engine.row(sql("SELECT count(*) FROM ($all) WHERE $test", all=found.rows.query, test=is_return))
    if not returned:
        return None, 0
    with_returns = _checksum(engine, run(sql("true")))
    without = _checksum(engine, run(sql("NOT ($test)", test=is_return)))
    if needs.returns == "keep":
        run(sql("true"))
        return quantity if without != with_returns else None, 0
    if with_returns[0] and not without[0]:
        raise returns.only_returns(replace(source, where=None))
    if not needs.returns and without != with_returns and fold(quantity) in user_sql.words(found.query):
        from pipeline.sources.conditions import references  # It loads sqlglot.

        if not references.is_row_by_row(found.query, is_query=True):
            raise InputError(
                f"--query looks at {quantity} across rows, and does not select it. To let the query see the returns, "
                "and count all that it gives, add --returns keep. To take them out before it runs, add --returns drop."
            )
    return None, returned
