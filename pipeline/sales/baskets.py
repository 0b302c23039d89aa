"""The baskets, as sets of numbered items. Everything that mines them works on integers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pipeline.engines import WorkingTable
from pipeline.results.runs import Outcome
from pipeline.sales.bands import Band
from pipeline.sales.items import Numbering
from pipeline.sales.keys import Keys
from pipeline.sales.money import Money
from pipeline.sales.roles import Roles


@dataclass(frozen=True)
class Baskets:
    """The baskets, and all else that mining needs of the sales. Its tables last after the source has been closed."""

    roles: Roles
    keys: Keys
    numbering: Numbering
    # Gives one row per basket: (basket_key, item_ids). If the sales have them, it also has `amounts`, which is each
    # item's money, and `customer`, `day` and `store`, each the least that any of its lines has. An incremental run may
    # never call it.
    table: Callable[[], WorkingTable]
    # Gives the units of those `amounts`.
    money: Callable[[], Money]
    # One row per item, if the sales have categories: (item_id, category).
    categories: WorkingTable | None
    bands: Sequence[Band]
    outcome: Outcome
