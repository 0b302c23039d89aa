"""The result tables, with the comments that explain them in any SQL client."""

from collections.abc import Iterable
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
            "is_closed": "No larger itemset is in as many baskets. Null where the search did not look.",
            "is_maximal": "No larger itemset is frequent. Null where the search did not look.",
        },
    ),
    "_itemsets": Table("The storage behind the views itemsets and rules. Its columns may change.", {}),
    "_rules": Table("The storage behind the view rules. Its columns may change.", {}),
    "item_groups": Table(
        "One row per item and group above it, from --hierarchy.",
        {"item": "The item.", "item_group": "One of its groups, as the item column=value."},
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
            "p_value": "The chance of so many shared baskets if the sides were unrelated: Fisher's exact test, one-sided.",
            "is_redundant": "A rule with the same consequent and only part of the antecedent is at least as confident.",
            "revenue": "The sum of --amount over the rule's items, in the baskets that hold them all.",
        },
    ),
    "recommendations": Table(
        "One row per basket and suggested item.",
        {
            "basket": "The basket's key, as text.",
            "rank": "The suggestion's place, from 1: by confidence, then lift, then item.",
            "item": "An item that the basket lacks.",
            "confidence": "The confidence of the best rule that suggests it.",
            "lift": "That rule's lift.",
            "rule_id": "That rule, in rules.",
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
WRITES = {"rules": ("items", "transactions", "itemsets", "rules", "_itemsets", "_rules")}
OUTDATES = {"rules": ("item_groups", "recommendations")}


def group_columns(rule_columns: Iterable[str]) -> list[str]:
    """The columns that `--by` added to `rules`."""
    return [column for column in rule_columns if column not in TABLES["rules"].columns]
