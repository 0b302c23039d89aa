"""The result tables, with the comments that explain them in any SQL client."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    comment: str
    columns: dict[str, str]


# For the columns that a table carries under their source names.
SOURCE_COLUMN = "From the source: a group column, or part of the basket key."

_SUPPORT = "count as a share of all baskets."

TABLES = {
    "items": Table(
        "One row per item, frequent or not.",
        {
            "item_id": "The item's number in transactions.item_ids, from the item on the most lines.",
            "item": "The item, as text.",
            "label": "Its commonest readable name; null without one.",
            "count": "Baskets that hold the item.",
            "support": _SUPPORT,
        },
    ),
    "transactions": Table(
        "One row per basket.",
        {"basket": "The basket's key, as text.", "item_ids": "Its items, each once, as ascending items.item_id."},
    ),
    "itemsets": Table(
        "One row per frequent itemset.",
        {
            "items": "The items, in ascending order.",
            "length": "How many items it has.",
            "count": "Baskets that hold all of them.",
            "support": _SUPPORT,
        },
    ),
    "rules": Table(
        "One row per rule: baskets that hold the antecedent tend to hold the consequent.",
        {
            "rule_id": "The rule's number, from the highest lift.",
            "antecedent": "The items on the left, in ascending order.",
            "consequent": "The items on the right, in ascending order.",
            "rule": "The rule in words, with labels.",
            "count": "Baskets that hold both sides.",
            "antecedent_count": "Baskets that hold the antecedent.",
            "consequent_count": "Baskets that hold the consequent.",
            "support": _SUPPORT,
            "confidence": "The share of the antecedent's baskets that hold the consequent too.",
            "lift": "How many times as often the sides meet as they would by chance.",
            "leverage": "support, less the support that chance would give.",
            "conviction": "How many times as often the rule would fail by chance; infinite at confidence 1.",
            "jaccard": "Of the baskets with either side, the share with both.",
            "kulczynski": "The mean of the confidences in the two directions.",
        },
    ),
    "runs": Table(
        "One row per finished command, for every analysis in this database.",
        {
            "run_id": "The run's number, in order of finishing.",
            "name": "The analysis, which is the schema that it wrote to.",
            "command": "The command that ran.",
            "parameters": "Its options, as JSON.",
            "started_at": "When it started, in UTC.",
            "seconds": "How long it worked, up to publishing.",
            "version": "The version of basketry that ran it.",
            "rows_read": "Source rows, after --where.",
            "rows_skipped": "Of those, the rows that were left out: no key, or a missing value.",
            "rows_without_item": "Rows with a basket but no item.",
        },
    ),
}

# For each command: the tables that it writes, and those that its new result makes stale.
WRITES = {"rules": ("items", "transactions", "itemsets", "rules")}
OUTDATES: dict[str, tuple[str, ...]] = {}
