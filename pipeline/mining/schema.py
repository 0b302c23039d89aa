"""The tables of `rules`."""

from collections.abc import Iterable
from typing import NamedTuple

from pipeline.results.schema import Column, Table
from pipeline.sales.schema import SALES_ITEMS

ITEMS = Table(
    "items",
    "One row per item, frequent or not.",
    ("item_id",),
    {
        "item_id": Column("INTEGER", "The item's number in transactions.item_ids, from the item on the most lines."),
        "item": Column("VARCHAR", "The item, as text."),
        "label": Column("VARCHAR", "Its commonest readable name; null without one."),
        "count": Column("BIGINT", "Baskets that hold the item."),
        "support": Column("DOUBLE", "count as a share of all baskets."),
        "is_fee": SALES_ITEMS.columns["is_fee"],
    },
)
TRANSACTIONS = Table(
    "transactions",
    "One row per basket.",
    ("basket",),
    {
        "basket": Column("VARCHAR", "The basket's key, as text."),
        "item_ids": Column("INTEGER[]", "Its items, each once, as ascending items.item_id."),
    },
)
ITEMSETS = Table(
    "itemsets",
    "One row per frequent itemset.",
    ("items",),
    {
        "items": Column("VARCHAR[]", "The items, in ascending order."),
        "length": Column("INTEGER", "How many items it has."),
        "count": Column("BIGINT", "Baskets that hold all of them."),
        "support": Column("DOUBLE", "count as a share of all baskets."),
        "is_closed": Column("BOOLEAN", "No larger itemset is in as many baskets. Null where the search did not look."),
        "is_maximal": Column("BOOLEAN", "No larger itemset is frequent. Null where the search did not look."),
    },
)
RULES = Table(
    "rules",
    "One row per rule: how often baskets that hold the antecedent hold the consequent too.",
    ("rule_id",),
    {
        "rule_id": Column("BIGINT", "The rule's number, from the highest lift."),
        "antecedent": Column("VARCHAR[]", "The items on the left, in ascending order."),
        "consequent": Column("VARCHAR[]", "The items on the right, in ascending order."),
        "rule": Column("VARCHAR", "The rule in words, with labels."),
        "count": Column("BIGINT", "Baskets that hold both sides."),
        "antecedent_count": Column("BIGINT", "Baskets that hold the antecedent."),
        "consequent_count": Column("BIGINT", "Baskets that hold the consequent."),
        "support": Column("DOUBLE", "count as a share of all baskets."),
        "confidence": Column("DOUBLE", "The share of the antecedent's baskets that hold the consequent too."),
        "lift": Column("DOUBLE", "How many times as often the sides meet as they would by chance."),
        "leverage": Column("DOUBLE", "support, less the support that chance would give."),
        "conviction": Column(
            "DOUBLE", "How many times as often the rule would fail by chance; infinite at confidence 1."
        ),
        "jaccard": Column("DOUBLE", "Of the baskets with either side, the share with both."),
        "kulczynski": Column("DOUBLE", "The mean of the confidences in the two directions."),
        "p_value": Column(
            "DOUBLE",
            "The chance of so many shared baskets if the sides were unrelated: Fisher's exact test, one-sided.",
        ),
        "is_redundant": Column(
            "BOOLEAN", "A rule with the same consequent and only part of the antecedent is at least as confident."
        ),
        "revenue": Column("DOUBLE", "The sum of --amount over the rule's items, in the baskets that hold them all."),
        "adjusted_lift": Column(
            "DOUBLE", "lift, over the lift that the baskets' sizes, days and stores alone would give."
        ),
        "rule_key": Column("VARCHAR", "Text that is the same for the same group and sides in any run."),
    },
)
ITEM_GROUPS = Table(
    "item_groups",
    "One row per item and group above it, from --hierarchy.",
    ("item", "item_group"),
    {
        "item": Column("VARCHAR", "The item."),
        "item_group": Column("VARCHAR", "One of its groups, as the item column=value."),
    },
)
BANDS = Table(
    "bands",
    "One row per band of a numeric column, from --layout attributes.",
    ("item",),
    {
        "attribute": Column("VARCHAR", "The source's column."),
        "item": Column("VARCHAR", "The band, as the item column=lowest..highest."),
        "lowest": Column("DOUBLE", "Its lowest value."),
        "highest": Column("DOUBLE", "Its highest. A new value joins the first band that reaches it, or else the last."),
    },
)
STORED_ITEMSETS = Table(
    "_itemsets", "The storage behind the views itemsets and rules. Its columns may change.", ("itemset_id",)
)
STORED_RULES = Table("_rules", "The storage behind the view rules. Its columns may change.", ("rule_id",))
# `--by` adds its columns to these.
GROUPED = (ITEMS, TRANSACTIONS, ITEMSETS, RULES)


class BasketTables(NamedTuple):
    """The hidden tables that hold one command's baskets."""

    # (group_1 and so on, item_ids), with `customer`, `day` and `store` if the sales have them.
    view: Table
    # What that reads, except after `--incremental`, which stores the lines anyway.
    table: Table


RULE_BASKETS = BasketTables(
    Table("_rule_baskets", "The baskets of rules, for compare. Its columns may change.", ()),
    Table("_transactions", "The storage behind the view transactions. Its columns may change.", ("basket_key",)),
)
PAIR_BASKETS = BasketTables(
    Table("_pair_baskets", "The baskets of affinities, for compare. Its columns may change.", ()),
    Table("_pair_transactions", "The storage behind the view _pair_baskets. Its columns may change.", ()),
)


def group_columns(rule_columns: Iterable[str]) -> list[str]:
    """The columns that `--by` added to `rules`."""
    return RULES.groups_among(rule_columns)
