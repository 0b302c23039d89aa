"""Runs the user's `--query` over a source, and deals with the returns and rows of totals that it could hide."""

from dataclasses import replace
from typing import NamedTuple

from pipeline.engines.duck import DuckDB, working
from pipeline.engines.failures import blame_input
from pipeline.errors import InputError
from pipeline.sources import returns
from pipeline.sources.checks import totals
from pipeline.sources.columns import Needs, Rows, check_present, is_quantity, with_tidy_names
from pipeline.sources.conditions import user_sql
from pipeline.sources.origins import Origin
from pipeline.sources.source import Source
from pipeline.sources.values import cleaning
from pipeline.statements import Sql, aliased, name, sql, where
from pipeline.text import fold, listed


class QueryResult(NamedTuple):
    """A query's rows, and what became of the source's returns. The last two fields are those of `SourceTable`."""

    rows: Rows
    hidden_quantity: str | None = None
    returns_left_out: int = 0


def run(engine: DuckDB, origin: Origin, source: Source, needs: Needs, total_rows: list[totals.TotalRow]) -> QueryResult:
    """Run the query, and clean its columns as a file's are. With no query, the rows stay as they are."""
    if not origin.query:
        assert origin.rows
        return QueryResult(origin.rows)
    result = QueryResult(rows := _query_rows(engine, origin, needs))
    if origin.rows:
        for each in total_rows:  # A query has left out a row of totals if it gives the same without that row.
            without_total = _query_rows(engine, origin, needs, totals.without([each], origin.rows))
            if _checksum(engine, without_total) != _checksum(engine, rows):
                raise totals.refusal(each)
        if needs.wants_quantity and not any(map(is_quantity, rows.columns)):
            result = _settle_returns(engine, origin, source, needs, rows)
    source_names = {each: each for each in origin.every}  # A column that had no name must stay an `Unnamed`.
    columns = {
        source_names.get(each, each): cleaning.clean(name(each), kind, source.notation.nulls)
        for each, kind in result.rows.types.items()
    }
    picks = [aliased(value, each) for each, (value, _) in columns.items()]
    query = sql("SELECT $picks FROM ($rows)", picks=picks, rows=result.rows.query)
    return result._replace(rows=Rows(query, {each: kind for each, (_, kind) in columns.items()}))


def _query_rows(engine: DuckDB, origin: Origin, needs: Needs, test: Sql | None = None) -> Rows:
    """Give the query's rows, when its table `source` has only the rows that pass the test."""
    assert origin.query
    query = sql("SELECT * FROM $query", query=user_sql.query(origin.query))
    if rows := origin.rows:
        template = "WITH source AS NOT MATERIALIZED (SELECT $columns FROM ($rows) $where)\n$query"
        query = sql(template, columns=list(map(name, rows.columns)), rows=rows.query, where=where(test), query=query)
    with blame_input("--query", f"The columns of `source` are: {listed(origin.every)}." if origin.every else ""):
        if user_sql.is_pivot(origin.query):
            table = working("filtered_pivot" if test else "pivot_rows")
            engine.execute(sql("CREATE OR REPLACE TABLE $table AS $query", table=table, query=query))
            query = sql("FROM $table", table=table)
        rows = with_tidy_names(engine, query, "The query")
    check_present(needs.named, rows.columns, "the query")
    return rows


def _checksum(engine: DuckDB, rows: Rows) -> tuple[int, ...]:
    with blame_input("--query"):
        return rows.checksum(engine)


def _settle_returns(engine: DuckDB, origin: Origin, source: Source, needs: Needs, rows: Rows) -> QueryResult:
    """Apply `--returns` before a query that does not select the quantity, since they cannot be told after it."""
    assert origin.rows and origin.query
    lines = origin.rows
    if not (quantity := returns.quantity(engine, lines, returns.candidates(lines.columns, origin.looked_up))):
        return QueryResult(rows)
    is_return = returns.is_return(lines, quantity)
    if needs.returns == "keep":
        is_return = sql("$test AND NOT $is_zero", test=is_return, is_zero=returns.is_cancelled(lines, quantity))
    (return_count,) = engine.row(sql("SELECT count(*) FROM ($lines) WHERE $test", lines=lines.query, test=is_return))
    if not return_count:
        return QueryResult(rows)
    purchases = _query_rows(engine, origin, needs, sql("NOT ($test)", test=is_return))
    with_returns, without_returns = _checksum(engine, rows), _checksum(engine, purchases)
    if needs.returns == "keep":
        return QueryResult(rows, hidden_quantity=quantity if with_returns != without_returns else None)
    if with_returns[0] and not without_returns[0]:
        raise returns.only_returns(replace(source, where=None))
    if not needs.returns and with_returns != without_returns and fold(quantity) in user_sql.words(origin.query):
        from pipeline.sources.conditions import references  # It loads sqlglot.

        if not references.is_row_by_row(origin.query, is_query=True):
            raise InputError(
                f"--query looks at {quantity} across rows, and does not select it. To let the query see the returns, "
                "and count all that it gives, add --returns keep. To take them out before it runs, add --returns drop."
            )
    return QueryResult(purchases, returns_left_out=return_count)
