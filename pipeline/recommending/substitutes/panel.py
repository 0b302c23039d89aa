"""Takes the panel: the customers whose baskets are searched for substitutes.

One basket cannot show what is bought in place of what, so the panel is the customers who came back. Its work grows with
the square of each one's items, so where that would be too much, it is a random sample of them.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pipeline.arrays import IntArray, run_starts
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import to_arrow, to_numpy
from pipeline.matrix import Flags
from pipeline.recommending.substitutes.histories import Histories, amounts_of, size_bands
from pipeline.recommending.substitutes.matrices import of_lists, one_hot
from pipeline.sales.baskets import Baskets
from pipeline.statements import Hint, cast, load, name, sql

# No two items are substitutes unless this many of the panel have bought both.
MIN_CUSTOMERS = 10
# A customer's work is the square of their number of different items, and this much for each of their lines.
_WORK_OF_A_LINE = 150
# The most work that a sample may come to. That is a few seconds' worth, and at most 8 million lines.
MAX_WORK = 1.2e9
# A sample leaves out anyone who alone would take this share of the work.
_MAX_SHARE_OF_WORK = 0.05
_BASKETS_IN_A_BATCH = 100_000


@dataclass(frozen=True)
class Panel:
    """The panel's purchases of the tested items, which are those with enough buyers to have a substitute.

    Customers, baskets and items are all numbered from 0. The items are in the order of their ids, so the commoner of
    two is the lower.
    """

    item_ids: IntArray
    # A row for each item, and a column for each basket or customer. `purchases` counts the baskets.
    baskets: csr_array
    purchases: csr_array
    # The money of each cell of `baskets`, if the sales have amounts.
    amounts: csr_array | None
    # For each basket. Its size counts all its products. With no date or no store, all have the same one.
    customer: IntArray
    week: IntArray
    store: IntArray
    size: IntArray
    # For each customer: how many different products they have bought, and their band by that, with no gaps.
    item_count: IntArray
    band: IntArray


def choose_customers(histories: Histories, max_work: float) -> tuple[Flags, int]:
    """Mark the histories that are in the panel. Also count the customers who came back."""
    came_back = histories.column("visits") > 1
    work = (histories.item_counts().astype(float) ** 2 + _WORK_OF_A_LINE * histories.column("lines")) * came_back
    if work.sum() <= max_work:
        return came_back, int(came_back.sum())
    is_eligible = came_back & (work <= _MAX_SHARE_OF_WORK * max_work)
    return is_eligible & (np.cumsum(work * is_eligible) <= max_work), int(came_back.sum())


def fetch_panel(engine: DuckDB, baskets: Baskets, histories: Histories, is_chosen: Flags) -> Panel:
    """Fetch the baskets of the chosen histories, of which there must be some."""
    rows = _fetch_baskets(engine, baskets, histories, histories.column("customer_id")[is_chosen])
    has_amounts = bool(baskets.roles.amount)
    contents = of_lists(rows["item_ids"], None, len(histories.is_product))
    first_baskets = run_starts(to_numpy(rows["customer_id"]))
    customer = np.arange(len(first_baskets)).repeat(np.diff(first_baskets, append=len(rows)))
    by_item = contents.T.tocsr()
    purchases = by_item @ one_hot(customer, len(first_baskets))
    item_ids = np.flatnonzero(histories.is_product & (np.diff(purchases.indptr) >= MIN_CUSTOMERS))
    amounts = of_lists(rows["item_ids"], rows["amounts"], contents.shape[1]) if has_amounts else None
    item_count = histories.item_counts()[is_chosen]
    return Panel(
        item_ids=item_ids,
        baskets=by_item[item_ids],
        purchases=purchases[item_ids],
        amounts=None if amounts is None else amounts.T.tocsr()[item_ids],
        customer=customer,
        week=to_numpy(rows["week"]),
        store=to_numpy(rows["store"]),
        size=contents @ histories.is_product.astype(np.int32),
        item_count=item_count,
        band=np.unique(size_bands(item_count), return_inverse=True)[1],
    )


def _fetch_baskets(engine: DuckDB, baskets: Baskets, histories: Histories, customer_ids: IntArray) -> pa.RecordBatch:
    with engine.borrowing(pa.table({"customer_id": to_arrow(customer_ids)})) as chosen:
        query = "SELECT customer, customer_id FROM $customers SEMI JOIN ($chosen) USING (customer_id)"
        panel = engine.create("panel", sql(query, customers=histories.customers, chosen=chosen))
    roles = baskets.roles
    query = load(
        "recommending/substitutes/panel_baskets",
        panel=panel,
        baskets=baskets.table(),
        amounts=amounts_of(baskets),
        day=name("day") if roles.date else cast(None, "DATE"),
        store=name("store") if roles.store else cast(None, "VARCHAR"),
    )
    return pa.concat_batches(list(engine.batches(query.hinted(Hint.JOINS_AS_WRITTEN), _BASKETS_IN_A_BATCH)))
