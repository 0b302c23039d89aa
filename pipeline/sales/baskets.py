"""The baskets, as sets of numbered items. Everything that mines them works on integers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.results.runs import Outcome
from pipeline.sales.bands import Band
from pipeline.sales.items import Numbering
from pipeline.sales.keys import Keys
from pipeline.sales.roles import Roles
from pipeline.statements import Hint, Sql, load, name, sql
from pipeline.values import is_integer


@dataclass(frozen=True)
class Baskets:
    """The baskets, and all else that mining needs of the sales. Its tables last after the source has been closed."""

    roles: Roles
    keys: Keys
    numbering: Numbering
    # Gives one row per basket: (basket_key, item_ids). An incremental run that only corrects counts never calls it.
    table: Callable[[], WorkingTable]
    # One row per line, if the sales have money or customers: (basket, item_id, amount, customer). An item may be on
    # several lines of a basket. Except on a cluster, `basket` and `customer` are integers; `customer` may be null.
    lines: WorkingTable | None
    # One row per item, if the sales have categories: (item_id, category).
    categories: WorkingTable | None
    bands: Sequence[Band]
    outcome: Outcome


def encode_lines(engine: Engine, lines: Sql, codes: Sql, roles: Roles, *, all_keys: Sql, all_customers: Sql) -> Sql:
    """Give the query for `Baskets.lines`, from lines with `basket_key`, `spelling`, and any `amount` and `customer`.

    The last two are tables with every `basket_key` and every `customer` of the lines, which may be quicker to read.
    """
    basket, basket_join = _as_integer(engine, "basket_key", all_keys)
    customer, customer_join = _as_integer(engine, "customer", all_customers) if roles.customer else (None, sql(""))
    return load(
        "sales/basket_lines",
        lines=lines,
        codes=codes,
        amount=sql("amount" if roles.amount else "0"),
        basket=basket,
        basket_join=basket_join,
        customer=customer,
        customer_join=customer_join,
    ).hinted(Hint.JOINS_AS_WRITTEN)


def _as_integer(engine: Engine, column: str, rows: Sql) -> tuple[Sql, Sql]:
    """Give SQL for a column of the lines as an integer that keeps its order, and for any join that this needs.

    On a cluster the column stays as it is, since a single task would have to number all its values.
    """
    names = {"column": name(column), "codes": name(f"{column}_codes"), "rows": rows}
    if engine is not engine.local or is_integer(engine.columns(sql("SELECT $column FROM $rows", **names))[column]):
        return sql("lines.$column", **names), sql("")
    join = """LEFT JOIN (
        SELECT value, CAST(row_number() OVER (ORDER BY value) AS INTEGER) AS code
        FROM (SELECT DISTINCT $column AS value FROM $rows)
    ) AS $codes ON $codes.value = lines.$column"""
    return sql("$codes.code", **names), sql(join, **names)
