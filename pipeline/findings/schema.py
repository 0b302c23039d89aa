"""The tables of findings."""

from pipeline.mining.schema import ITEMS, RULES
from pipeline.results.schema import Column, Table

_CUSTOMERS = Column("BIGINT", "The different customers behind it; null without --customer.")
_EXCESS = Column("DOUBLE", "The part of revenue that chance does not explain. It need not be extra sales.")

HIGHLIGHTS = Table(
    "highlights",
    "One row per finding worth showing: beyond chance, and no repeat of a better one. At most 100 for each group.",
    ("rank",),
    {
        "rank": Column("BIGINT", "Its place in its group, from 1."),
        **{each: RULES.columns[each] for each in ("antecedent", "consequent", "rule", "count", "confidence", "lift")},
        **{each: RULES.columns[each] for each in ("adjusted_lift", "revenue")},
        "customers": _CUSTOMERS,
        "family": Column("INTEGER", "The family that it stands for, in families; null if none."),
        "rule_id": Column("BIGINT", "Its row in rules; null after affinities."),
        "score": Column("DOUBLE", "The strength of the evidence, as half the G statistic. It compares across groups."),
        "excess_revenue": _EXCESS,
        "is_across": Column("BOOLEAN", "Its two sides share no category. Null if an item's is not known."),
    },
)
FAMILIES = Table(
    "families",
    "One row per item of a family: three or more items that sell with each other.",
    ("item",),
    {
        "family": Column("INTEGER", "The family's number, from the best selling."),
        "name": Column("VARCHAR", "The words that its items share, or else its best sellers."),
        **{each: ITEMS.columns[each] for each in ("item", "label")},
    },
)
PAIRS = Table(
    "pairs",
    "One row per pair of items that meet in at least --min-count baskets, or are expected to.",
    ("item_a", "item_b"),
    {
        "item_a": Column("VARCHAR", "The lesser item, as text."),
        "item_b": Column("VARCHAR", "The greater item."),
        "label_a": Column("VARCHAR", "The readable name of item_a; null without one."),
        "label_b": Column("VARCHAR", "The readable name of item_b; null without one."),
        "count": Column("BIGINT", "Baskets that hold both."),
        "expected": Column(
            "DOUBLE", "Baskets that would if the two were unrelated, given the baskets' sizes, days and stores."
        ),
        "lift": Column("DOUBLE", "count, over what their popularity alone would give."),
        "adjusted_lift": Column("DOUBLE", "count over expected."),
        "p_value": Column(
            "DOUBLE", "The chance of a count so far from expected: twice the Poisson tail, allowing for dispersion."
        ),
        "relation": Column(
            "VARCHAR", "together or apart, where chance cannot explain the gap; else null, as for a fee."
        ),
        "revenue": Column("DOUBLE", "The sum of --amount over the two, in the baskets that hold both."),
        "customers": _CUSTOMERS,
        "excess_revenue": _EXCESS,
        "dispersion": Column("DOUBLE", "How many of its baskets are worth one independent one; 1 without --customer."),
    },
)
STORED_PAIRS = Table("_pairs", "The storage behind the view pairs. Its columns may change.", ("prefix_id", "item_id"))
STORED_PAIR_ITEMS = Table("_pair_items", "The items behind the view pairs. Its columns may change.", ("item_id",))
