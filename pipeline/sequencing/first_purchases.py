"""Finds when each customer first bought each item, and whether they came back for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import WorkingTable, create_in_parts
from pipeline.mining import thresholds
from pipeline.mining.output import groups_as
from pipeline.sequencing.histories import CustomerHistories, Tier
from pipeline.sequencing.schema import REPURCHASES
from pipeline.statements import Hint, Sql, load, sql


@dataclass(frozen=True)
class FirstPurchases:
    # The columns of `first_purchases.sql`.
    table: WorkingTable
    # In the local engine: `min_count`, and those of `buyers.sql`, `Numbering.names` and `CustomerHistories.groups`.
    items: WorkingTable


def find(
    histories: CustomerHistories, names: WorkingTable, min_support: float | None, min_count: int | None
) -> FirstPurchases:
    """Find the first purchases, and count each item's buyers. `names` is `Numbering.names`."""
    engine, local = histories.engine, histories.engine.local
    table = create_in_parts(engine, "first_purchases", (_of_tier(histories, tier) for tier in histories.tiers))
    days = {"opening_days": histories.opening_days, "last_day": histories.last_day, "gap": histories.time_limits.gap}
    buyers = load("sequencing/histories/buyers", firsts=table, **days)
    # The thresholds are shares of the customers, where those of `rules` are shares of the baskets.
    query = """SELECT * EXCLUDE (baskets), $needed AS min_count
        FROM ($buyers) JOIN $names USING (item_id)
        JOIN (SELECT *, customers AS baskets FROM $groups) USING (group_key)"""
    values = {"names": names, "groups": histories.groups, "needed": thresholds.baskets_needed(min_support, min_count)}
    items = local.create("bought_items", sql(query, buyers=engine.fetched(buyers), **values))
    return FirstPurchases(table, items)


def repurchases(firsts: FirstPurchases, by: Sequence[str]) -> Sql:
    """Give the query for the table `repurchases`."""
    query = """SELECT $groups item, label, count AS customers, repeat_buyers / count AS repeat_share, median_days,
            early_repeat_buyers / nullif(early_buyers, 0) AS share_within_gap
        FROM $items WHERE NOT is_fee ORDER BY group_id, count DESC, item"""
    return sql(query, groups=groups_as(REPURCHASES.beside(by)), items=firsts.items)


def _of_tier(histories: CustomerHistories, tier: Tier) -> Sql:
    bitmaps, first = tier.bitmaps, sql("first_place")
    ends = bitmaps.columns("ends")
    return load(
        "sequencing/histories/first_purchases",
        purchases=histories.merged(tier, tier.purchases, sql("item_id")),
        first_place=bitmaps.earliest(lambda at: ends[at]),
        second_place=bitmaps.earliest(
            lambda at: sql("($word - $first)", word=ends[at], first=bitmaps.between(first, first, at))
        ),
        size=bitmaps.size("ends"),
        visits=tier.visits,
    ).hinted(Hint.JOINS_AS_WRITTEN)
