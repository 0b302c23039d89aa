"""The tables of suggestions."""

from pipeline.results.schema import Column, Table

_LABEL = Column("VARCHAR", "Its readable name; null without one.")

RECOMMENDATIONS = Table(
    "recommendations",
    "One row per basket and suggested item.",
    ("basket", "rank"),
    {
        "basket": Column("VARCHAR", "The basket's key, as text."),
        "rank": Column("BIGINT", "The suggestion's place, from 1: by score. After rules, ties go to lift, then item."),
        "item": Column("VARCHAR", "An item that the basket lacks."),
        "confidence": Column("DOUBLE", "The confidence of the best rule that suggests it; null after affinities."),
        "lift": Column("DOUBLE", "That rule's lift."),
        "rule_id": Column("BIGINT", "That rule, in rules."),
        "label": _LABEL,
        "score": Column("DOUBLE", "Roughly the chance that such a basket has it. Null where it only fills the list."),
        "because": Column("VARCHAR[]", "The items that led to it. Null for a best seller that fills the list."),
    },
)
NEIGHBOURS = Table(
    "neighbours",
    "One row per item and item to show beside it: customers also bought.",
    ("item", "rank"),
    {
        "item": Column("VARCHAR", "The item that the shopper is looking at."),
        "rank": Column("BIGINT", "The neighbour's place, from 1."),
        "neighbour": Column("VARCHAR", "The item to show."),
        "label": _LABEL,
        "score": Column("DOUBLE", "How much the item adds to the chance of its neighbour. Null for a fallback."),
        "basis": Column("VARCHAR", "bought together or, where too few are, same category or best seller."),
    },
)
# It has the rows of `ItemModel.weights`. Earlier releases wrote the same columns, and `recommend` must read those.
WEIGHTS = Table(
    "_weights", "What recommend adds up after affinities. Its columns may change.", ("item_id", "suggested")
)
PAIR_BANDS = Table("_pair_bands", "The bands of affinities --layout attributes. Its columns may change.", ())
OFFERS = Table(
    "offers",
    "One row per customer and item to offer them.",
    ("customer", "rank"),
    {
        "customer": Column("VARCHAR", "The customer, as text."),
        "rank": Column("BIGINT", "The offer's place, from 1."),
        "item": Column("VARCHAR", "An item that they have not bought or, with --repeats, any item."),
        "label": _LABEL,
        "score": Column("DOUBLE", "Higher is likelier: up to 1 for a new item, and above for a repeat."),
        "because": Column("VARCHAR[]", "The customer's items that speak most for it. Null if none clearly does."),
        "kind": Column("VARCHAR", "new; due, if bought before; or stopped, if the customer has dropped it."),
        "reason": Column("VARCHAR", "Why it is offered, in a short sentence."),
    },
)
SUBSTITUTES = Table(
    "substitutes",
    "One row per item and what its buyers take in its place.",
    ("item", "rank"),
    {
        "item": Column("VARCHAR", "The item that might be dropped, or be out of stock."),
        "rank": Column("BIGINT", "The substitute's place, from 1, by score."),
        "substitute": Column("VARCHAR", "An item that the same customers buy, and that is no complement."),
        "label": _LABEL,
        "score": Column(
            "DOUBLE", "Their shared buyers beyond chance, over the geometric mean of their buyers: 0 to 1."
        ),
        "customers": Column("BIGINT", "The customers who bought both."),
        "is_variant": Column("BOOLEAN", "Whether they may be bought together, but are priced as one, as flavours are."),
    },
)
RANGE_REVIEW = Table(
    "range_review",
    "One row per product, with what is at risk if it alone is dropped. It describes past buying.",
    ("item",),
    {
        "item": Column("VARCHAR", "The item. Fees are left out."),
        "label": _LABEL,
        "need": Column("BIGINT", "Its group of items that stand in for each other, from 1, by revenue."),
        "customers": Column("BIGINT", "The customers who bought it."),
        "revenue": Column("DOUBLE", "Its money, in all baskets. Null without --amount."),
        "covered_share": Column(
            "DOUBLE", "The share of that from customers who also buy one of its substitutes, beyond chance."
        ),
        "revenue_at_risk": Column("DOUBLE", "The rest of its revenue."),
        "plain_covered_share": Column("DOUBLE", "The covered share with no allowance for chance."),
        "need_items": Column("BIGINT", "The items in its need, counting itself."),
        "baskets": Column("BIGINT", "The baskets that hold it. Without --amount, the shares are of these."),
        "is_tested": Column("BOOLEAN", "False if it had too few buyers for any substitute to be found."),
    },
)
EVALUATION = Table(
    "evaluation",
    "One row per way of suggesting, as it did on the held-out days.",
    ("method",),
    {
        "method": Column("VARCHAR", "basketry, best sellers, recent best sellers, recently tried or own favourites."),
        "cases": Column("BIGINT", "The baskets, or customers, that it was tried on."),
        "hit_rate": Column("DOUBLE", "The share of cases in which some suggestion was right."),
        "precision": Column("DOUBLE", "The share of the suggestions made that were right. Null if none was made."),
        "coverage": Column("DOUBLE", "The share of the known items that it suggested at all."),
        "hit_rate_low": Column("DOUBLE", "The start of the hit rate's 95% interval."),
        "hit_rate_high": Column("DOUBLE", "Its end."),
        "precision_low": Column("DOUBLE", "The start of the precision's 95% interval."),
        "precision_high": Column("DOUBLE", "Its end."),
        "p_value": Column("DOUBLE", "The chance of a hit rate so far from basketry's, were the two as good."),
        "items": Column("BIGINT", "How many different items it suggested."),
    },
)
