"""The baskets, as sets of numbered items. Everything that mines them works on integers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.results.runs import Outcome
from pipeline.sales.bands import Band
from pipeline.sales.items import Numbering
from pipeline.sales.keys import Keys
from pipeline.sales.roles import Roles
from pipeline.statements import Hint, Sql, joined, load, name, sql
from pipeline.values import is_integer


@dataclass(frozen=True)
class Baskets:
    """Its tables last after the source has been closed."""

    roles: Roles
    keys: Keys
    numbering: Numbering
    # Gives (basket_key, item_ids). An incremental run that only corrects stored counts never asks for it.
    table: Callable[[], WorkingTable]
    # (basket, item_id, amount, customer), if the sales have money or customers. An item has as many lines in a basket
    # as it had in the source. Except on a cluster, `basket` and `customer` are whole numbers; `customer` may be null.
    lines: WorkingTable | None
    # (item_id, category), if the sales have categories.
    categories: WorkingTable | None
    bands: Sequence[Band]
    outcome: Outcome


def coded_lines(engine: Engine, lines: Sql, baskets: Sql, customers: Sql, codes: Sql, roles: Roles) -> Sql:
    """`Baskets.lines`, from (basket_key, spelling) and whichever of `amount` and `customer` the sales have.

    `baskets` and `customers` have every `basket_key` and every `customer` of the lines, and may be quicker to read.
    """
    basket, to_baskets = _coded(engine, "basket_key", baskets)
    customer, to_customers = _coded(engine, "customer", customers) if roles.customer else (sql("NULL"), [])
    return load(
        "sales/basket_lines",
        lines=lines,
        codes=codes,
        basket=basket,
        amount=sql("amount" if roles.amount else "0"),
        customer=customer,
        joins=joined("\n", [*to_baskets, *to_customers]),
    ).hinted(Hint.JOINS_AS_WRITTEN)


def _coded(engine: Engine, column: str, rows: Sql) -> tuple[Sql, list[Sql]]:
    """A column of the lines as a whole number, and any join that it needs. On a cluster, one task would number all."""
    names = {"column": name(column), "codes": name(f"{column}_codes"), "rows": rows}
    if engine is not engine.local or is_integer(engine.columns(sql("SELECT $column FROM $rows", **names))[column]):
        return sql("lines.$column", **names), []
    return sql("$codes.code", **names), [load("sales/line_codes", **names)]
