"""Gives the pairs of `affinities` their customers and their dispersions, from the times that each was bought again."""

from typing import NamedTuple

from pipeline.engines import WorkingTable
from pipeline.findings import dispersion
from pipeline.findings.dispersion import Customers
from pipeline.mining.search import Search
from pipeline.statements import Hint, Sql, load, sql

# What the statement that counts the pairs must total, from each tail's `customer_lines`.
TOTALS = (
    sql("CAST(count(customer_lines) AS INTEGER) AS known"),
    sql("CAST(coalesce(sum(customer_lines), 0) AS BIGINT) AS weighted"),
)


class Dispersions(NamedTuple):
    """Both have (prefix_id, item_id, count, revenue, customers, dispersion). An item is a pair with the item 0."""

    pairs: Sql
    items: WorkingTable


def find(search: Search, counted: WorkingTable, customers: Customers) -> Dispersions:
    """Work out the dispersions of the counted pairs, which have the `TOTALS`, and of all items."""
    engine, local = search.engine, search.engine.local
    (last_id,) = local.row(sql("SELECT max(item_id) FROM $items", items=search.items))
    with engine.counting_in_arrays():
        totals = load("findings/pairs/item_totals", baskets=customers.baskets, slots=last_id + 1)
        items = local.create("item_totals", engine.fetched(totals))
    query = """SELECT prefix_id, item_id,
            CAST(sum(baskets - 1) AS INTEGER) AS repeats,
            CAST(sum(CAST(baskets AS BIGINT) * (baskets - 1)) AS BIGINT) AS further_squares
        FROM ($repeats) AS repeats GROUP BY prefix_id, item_id"""
    repeats = local.create("repeats", engine.fetched(sql(query, repeats=_repeats(search, counted, items))))

    def with_customers(pairs: WorkingTable) -> Sql:
        tables = {"pairs": pairs, "repeats": repeats, "groups": customers.groups}
        return load("findings/pairs/with_customers", dispersion=dispersion.from_totals(), **tables)

    return Dispersions(with_customers(counted), local.create("item_dispersions", with_customers(items)))


def with_gap_dispersion(pairs: Sql, found: Dispersions, customers: Customers, items: WorkingTable) -> Sql:
    """Give the pairs that meet less often than `expected` the dispersion that a test of such a gap needs."""
    tables = {"item_dispersions": found.items, "groups": customers.groups, "items": items}
    return load("findings/pairs/with_gap_dispersion", pairs=pairs, **tables).hinted(Hint.JOINS_AS_WRITTEN)


def _repeats(search: Search, pairs: WorkingTable, items: WorkingTable) -> Sql:
    local, tails = search.engine.local, search.tails
    (max_item_id,) = local.row(sql("SELECT coalesce(max(prefix_id), 1) FROM $pairs", pairs=pairs))
    if tails.baskets_at_a_time:
        from pipeline.mining.counting import repeat_arrays  # It loads NumPy and Arrow.

        return sql("FROM $view", view=repeat_arrays.lay_out(local, tails.baskets, max_item_id, tails.baskets_at_a_time))
    query = "SELECT prefix_id, item_id FROM $pairs UNION ALL SELECT prefix_id, item_id FROM $items"
    counted = local.create("counted_keys", sql(query, pairs=pairs, items=items))
    tables = {"tails": tails.of(range(1, max_item_id + 1)), "baskets": tails.baskets, "counted": counted}
    return load("findings/pairs/repeats", **tables).hinted(Hint.JOINS_AS_WRITTEN)
