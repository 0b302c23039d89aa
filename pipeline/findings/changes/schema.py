"""The tables of `compare`."""

from pipeline.mining.schema import ITEMS, RULES
from pipeline.results.schema import Column, Table

CHANGES = Table(
    "changes",
    "One row per rule found on either side of a comparison, counted on both. With --period, this side is the later.",
    ("antecedent", "consequent"),
    {
        **{each: RULES.columns[each] for each in ("antecedent", "consequent", "rule", "count", "antecedent_count")},
        "confidence": Column("DOUBLE", "count over antecedent_count; null if no basket holds the antecedent."),
        "other_count": Column("BIGINT", "count, on the other side."),
        "other_antecedent_count": Column("BIGINT", "antecedent_count, on the other side."),
        "other_confidence": Column("DOUBLE", "confidence, on the other side."),
        "p_value": Column(
            "DOUBLE",
            "The chance of confidences so far apart: twice the tail of Fisher's exact test, allowing for customers.",
        ),
        "is_significant": Column("BOOLEAN", "The confidences really differ, with false discoveries held to 5%."),
        "cause": Column(
            "VARCHAR", "link if the items' tie to each other changed, item if one just sold more or less; else null."
        ),
        "adjusted_lift": Column("DOUBLE", "count, over what chance would give in baskets of that size, day and store."),
        "other_adjusted_lift": Column("DOUBLE", "adjusted_lift, on the other side."),
        "link_p_value": Column("DOUBLE", "The chance of such counts if the tie had not changed."),
        "design_effect": Column("DOUBLE", "How many baskets count as one in the test, as customers repeat themselves."),
        "has_fee": Column("BOOLEAN", "One of its items is postage, a fee or the like. It then has no cause."),
    },
)
PERIODS = Table(
    "periods",
    "One row per period of compare --period.",
    ("period",),
    {
        "period": Column("VARCHAR", "before or after."),
        "first_day": Column("DATE", "Its first day."),
        "last_day": Column("DATE", "Its last day."),
        "trading_days": Column("INTEGER", "Its days that have any lines."),
        "baskets": Column("BIGINT", "Its baskets in which a product was bought."),
        "revenue": Column("DOUBLE", "The sum of --amount, less refunds. Without that option, the units."),
    },
)
BRIDGE = Table(
    "bridge",
    "One row per factor of revenue, and per part of revenue that the factors leave out.",
    ("factor",),
    {
        "step": Column("INTEGER", "The row's place, from 1."),
        "factor": Column("VARCHAR", "Such as customers, visits each, units a visit, price a unit, or returns."),
        "before": Column("DOUBLE", "Its value in the earlier period."),
        "after": Column("DOUBLE", "Its value in the later period."),
        "effect": Column("DOUBLE", "Its part of the change in revenue. The effects add up to that change."),
    },
)
MOVERS = Table(
    "movers",
    "One row per item that is on a line of either period.",
    ("item",),
    {
        **{each: ITEMS.columns[each] for each in ("item", "label")},
        "category": Column("VARCHAR", "Its commonest category; null without one."),
        "before": Column("DOUBLE", "Its revenue in the earlier period, less refunds. Without --amount, its units."),
        "after": Column("DOUBLE", "The same in the later period."),
        "change": Column("DOUBLE", "after, less before."),
        "status": Column(
            "VARCHAR", "new if bought only in the later period, dropped if only in the earlier; else continuing."
        ),
        "is_fee": ITEMS.columns["is_fee"],
    },
)
COMPARED_ITEMS = Table("_compared_items", "The items of both sides of a comparison. Its columns may change.", ("item",))
# One row: `against` names the other side, if there is one, and `based_on` is rules, affinities or periods.
# For periods, `min_count` is the baskets that a pair needed.
COMPARISON = Table("_comparison", "What was compared. Its columns may change.", ())

# Every comparison writes the first, and `--period` the second too.
OF_ANY_COMPARISON = (CHANGES, COMPARED_ITEMS, COMPARISON)
OF_PERIODS = (PERIODS, BRIDGE, MOVERS)
