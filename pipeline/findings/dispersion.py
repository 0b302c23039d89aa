"""Makes customers the independent units of a test, where their baskets are not.

A count's dispersion says how many of its baskets are worth one independent basket. It is the sum of each customer's
squared distance from their fair part of the count, over the count. A fair part goes by the customer's share of the
lines. A basket with no customer is a unit of its own. So 44 baskets of one household have a dispersion of about 44,
and 44 baskets of as many households have 1.
"""

from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import totals
from pipeline.sales.baskets import Baskets
from pipeline.statements import Hint, Sql, load, sql

# The totals that a dispersion is made of. `matches` is one customer's baskets with the itemset.
_TOTALS = (
    totals.Measure("count", "BIGINT", sql("sum(matches)")),
    totals.Measure("customers", "BIGINT", sql("count(customer)"), "customer"),
    totals.Measure("known", "BIGINT", sql("sum(CASE WHEN customer IS NOT NULL THEN matches END)")),
    totals.Measure("squares", "BIGINT", sql("sum(CASE WHEN customer IS NOT NULL THEN matches * matches END)")),
    totals.Measure("weighted", "BIGINT", sql("sum(matches * customer_lines)"), "customer_lines"),
)


@dataclass(frozen=True)
class Customers:
    """The baskets, with how much each one's customer buys."""

    # `Baskets.table`, with `customer_lines`: all the lines of its customer, in its group. It is null with no customer.
    baskets: Sql
    # A local table with a row for each item, about the customers of its group: (item_id, all_lines, concentration).
    # The concentration is the sum of the squares of their shares of the lines.
    groups: WorkingTable


def weigh(engine: Engine, baskets: Baskets, items: WorkingTable) -> Customers:
    """Count each customer's lines."""
    table, group = baskets.table(), baskets.keys.group("basket_key")
    lines = engine.create("customer_lines", load("findings/dispersion/customer_lines", baskets=table, group=group))
    query = load("findings/dispersion/baskets", baskets=table, group=group, customer_lines=lines)
    weighed = sql("(\n$query\n) AS weighed", query=query.hinted(Hint.JOINS_AS_WRITTEN))
    template = """SELECT group_key, sum(customer_lines) AS all_lines,
            sum(CAST(customer_lines AS BIGINT) * customer_lines) AS squared_lines
        FROM $lines GROUP BY group_key"""
    sums = engine.fetched(sql(template, lines=lines))
    template = """SELECT item_id, CAST(coalesce(all_lines, 1) AS DOUBLE) AS all_lines,
            coalesce(CAST(squared_lines AS DOUBLE) / CAST(all_lines AS DOUBLE) ** 2, 1) AS concentration
        FROM $items LEFT JOIN ($sums) USING (group_key)"""
    return Customers(weighed, engine.local.create("customer_groups", sql(template, items=items, sums=sums)))


def from_totals() -> Sql:
    """An expression for a dispersion, from the columns of `Customers.groups` and these:

    count     the baskets that hold the itemset;
    known     those of them that have a customer;
    squares   the sum, over the customers, of the square of their number of those;
    weighted  the sum of `customer_lines` over those.
    """
    return sql(
        "round(greatest(1, (squares - 2 * (known * (weighted / all_lines)) + known * (known * concentration)"
        " + count - known) / greatest(count, 1)), 2)"
    )


def of_itemsets(engine: Engine, customers: Customers, itemsets: Sql) -> WorkingTable:
    """Create (item_ids, customers, dispersion), from a local query for `item_ids`. It takes a pass over the baskets."""
    unit = ("customer", "customer_lines")
    summed = totals.total_itemsets(engine, "customer_totals", customers.baskets, itemsets, _TOTALS, merged_by=unit)
    query = "SELECT item_ids, customers, $dispersion AS dispersion FROM $totals JOIN $groups ON item_id = item_ids[1]"
    return engine.local.create(
        "dispersions", sql(query, dispersion=from_totals(), totals=summed, groups=customers.groups)
    )
