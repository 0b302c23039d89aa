"""The tables that `sequences` writes."""

from pipeline.results.schema import Column, Table

_ITEM = Column("VARCHAR", "The item, as text.")
_LABEL = Column("VARCHAR", "Its commonest readable name; null without one.")

SEQUENCES = Table(
    "sequences",
    "One row per frequent sequence: items that customers bought on one day after another. Single steps are included.",
    ("sequence_id",),
    {
        "sequence_id": Column("BIGINT", "The sequence's number, from the shortest and then from the commonest."),
        "steps": Column(
            "VARCHAR[][]", "The steps, from the earliest. Each has the items of one day, in ascending order."
        ),
        "sequence": Column("VARCHAR", "The sequence in words, with labels."),
        "length": Column("INTEGER", "How many items it has, in all its steps."),
        "count": Column("BIGINT", "Customers who show it at least once."),
        "support": Column("DOUBLE", "count as a share of all customers."),
        "confidence": Column(
            "DOUBLE", "Of the customers who show the steps before the last, the share who show all. Null for one step."
        ),
    },
)
NEXT_PURCHASES = Table(
    "next_purchases",
    "One row per item, and one that its new buyers go on to try more often than chance.",
    ("item", "next_item"),
    {
        "rank": Column("BIGINT", "Its place in its group: proven orders first, and then from the strongest evidence."),
        "item": Column("VARCHAR", "The item that came first."),
        "next_item": Column("VARCHAR", "The item that followed."),
        "label": Column("VARCHAR", "The first item's commonest readable name; null without one."),
        "next_label": Column("VARCHAR", "That of the next item."),
        "new_buyers": Column("BIGINT", "Those who first bought the item after the opening days, and lacked the next."),
        "customers": Column("BIGINT", "Those of them who first bought the next item on a later day, within the gap."),
        "expected": Column("DOUBLE", "How many would by chance, given how many new items they tried, and when."),
        "adjusted_lift": Column("DOUBLE", "customers, over expected."),
        "median_days": Column("DOUBLE", "The median number of days between the two first purchases."),
        "reverse_customers": Column(
            "BIGINT", "Customers who tried the two in the other order, counted in the same way."
        ),
        "ordering": Column(
            "VARCHAR",
            "proven, if the order is itself beyond chance; either way, if the other is about as common; or unproven.",
        ),
    },
)
REPURCHASES = Table(
    "repurchases",
    "One row per item, other than fees: how many of its buyers come back for it, and how soon.",
    ("item",),
    {
        "item": _ITEM,
        "label": _LABEL,
        "customers": Column("BIGINT", "Customers who bought it."),
        "repeat_share": Column("DOUBLE", "The share of them who bought it again on a later day, however much later."),
        "median_days": Column("DOUBLE", "Their median number of days from the first purchase to the second."),
        "share_within_gap": Column(
            "DOUBLE",
            "The share who bought it again within the gap, of those who first bought at least so long before the end.",
        ),
    },
)
STORED_SEQUENCES = Table(
    "_sequences", "The storage behind the view sequences. Its columns may change.", ("sequence_id",)
)
STORED_SEQUENCE_ITEMS = Table(
    "_sequence_items", "The items of the view sequences. Its columns may change.", ("item_number",)
)
