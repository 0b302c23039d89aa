"""The table of `recommend`."""

from pipeline.results.schema import Column, Table

RECOMMENDATIONS = Table(
    "recommendations",
    "One row per basket and suggested item.",
    ("basket", "rank"),
    {
        "basket": Column("VARCHAR", "The basket's key, as text."),
        "rank": Column("BIGINT", "The suggestion's place, from 1: by confidence, then lift, then item."),
        "item": Column("VARCHAR", "An item that the basket lacks."),
        "confidence": Column("DOUBLE", "The confidence of the best rule that suggests it."),
        "lift": Column("DOUBLE", "That rule's lift."),
        "rule_id": Column("BIGINT", "That rule, in rules."),
    },
)
