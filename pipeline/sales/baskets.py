"""The baskets, as sets of numbered items. Everything that mines them works on integers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pipeline.engines import Made
from pipeline.results.runs import Outcome
from pipeline.sales.bands import Band
from pipeline.sales.items import Numbering
from pipeline.sales.keys import Keys
from pipeline.sales.roles import Roles
from pipeline.statements import Sql, load, sql


@dataclass(frozen=True)
class Baskets:
    """Its tables last after the source has been closed."""

    roles: Roles
    keys: Keys
    numbering: Numbering
    # Gives (basket_key, item_ids). An incremental run that only corrects stored counts never asks for it.
    table: Callable[[], Made]
    # (basket_key, item_id, amount, customer), if the sales have money or customers.
    lines: Made | None
    # (item_id, category), if the sales have categories.
    categories: Made | None
    bands: Sequence[Band]
    outcome: Outcome


def with_money(lines: Sql, numbering: Numbering, roles: Roles) -> Sql:
    """`Baskets.lines`, from (basket_key, spelling) and whichever of `amount` and `customer` the sales have."""
    amount, customer = sql("amount" if roles.amount else "0"), sql("customer" if roles.customer else "NULL")
    return load("sales/basket_lines", lines=lines, codes=numbering.codes, amount=amount, customer=customer)
