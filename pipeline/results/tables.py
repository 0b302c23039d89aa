"""The result tables, with the comments that explain them in any SQL client."""

from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.options import Options


@dataclass(frozen=True)
class Table:
    comment: str
    columns: dict[str, str]


# For the columns that a table carries under their source names.
SOURCE_COLUMN = "From the source: a group column, or part of the basket key."

_SUPPORT = "count as a share of all baskets."
_ID = "The row's id, as text."
_CLUSTER = "The cluster's number, from 1."
_LABEL = {"id": _ID, "cluster": _CLUSTER, "distance": "Its Euclidean distance to the centroid, in the scaled space."}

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
    "_transactions": Table("The storage behind the view transactions. Its columns may change.", {}),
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
            "p_value": (
                "The chance of so many shared baskets if the sides were unrelated: Fisher's exact test, one-sided."
            ),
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
    "labels": Table("One row per row that was clustered.", _LABEL),
    "assignments": Table("One row per row given to assign.", _LABEL),
    "clusters": Table(
        "One row per cluster.",
        {
            "cluster": _CLUSTER,
            "size": "How many rows it has.",
            "wss": "The sum of its rows' squared distances to its centroid, in the scaled space.",
            "bss": "Its size times its centroid's squared distance to the overall mean, in the scaled space.",
        },
    ),
    "centroids": Table(
        "One row per cluster and feature.",
        {
            "cluster": _CLUSTER,
            "feature": "The feature.",
            "value": "The members' mean, in original units.",
            "scaled_value": "The members' mean, in the scaled space.",
            "contrast": "How far scaled_value is from the overall mean, in standard deviations of the scaled feature.",
        },
    ),
    "scaling": Table(
        "One row per feature, in the order of points.features. A scaled value is (x - center) / scale.",
        {
            "feature": "The feature.",
            "method": "zscore, minmax, log or none. With log, x is first replaced by sign(x) ln(1 + |x|).",
            "center": "What is subtracted.",
            "scale": "What it is then divided by. It is 0 for a constant feature, which scales to 0.",
        },
    ),
    "points": Table(
        "One row per leaf of the tree; after k-means, per row of a seeded sample of at most 100,000.",
        {
            "id": _ID,
            "position": "The row's place among those clustered, from 0, which is its leaf number in merges.",
            "features": "Its features in original units, in the order of scaling.",
        },
    ),
    "scores": Table(
        "One row per number of clusters that was tried.",
        {
            "k": "The number of clusters.",
            "wss": "The sum of squares within clusters, in the scaled space.",
            "bss": "The sum of squares between clusters.",
            "tss": "The total sum of squares: wss + bss.",
            "within_variation": (
                "Each cluster's squared distances over all ordered pairs, over its size, summed: 2 x wss."
            ),
            "silhouette": (
                "From -1 to 1: how much nearer rows are to their own cluster than to the next. Null for k = 1."
            ),
            "is_chosen": "Whether labels, clusters and centroids are for this k.",
        },
    ),
    "merges": Table(
        "One row per merge of the tree, as in SciPy's linkage matrix. With n rows, step s makes node n + s - 1.",
        {
            "step": "The merge's place, from 1.",
            "left_node": "The lower-numbered side: a points.position, or an earlier merge's node.",
            "right_node": "The other side.",
            "height": "The linkage distance between the sides.",
            "size": "How many rows the merged cluster has.",
        },
    ),
    "_clustering": Table("The settings that cut and assign need. Its columns may change.", {}),
    "distances": Table(
        "One row per pair of rows, once.",
        {"id_a": "The earlier row's id.", "id_b": "The later row's id.", "distance": "Their distance, after scaling."},
    ),
    "customers": Table(
        "One row per customer who has a basket with a positive total.",
        {
            "customer": "The customer, as text.",
            "recency": "Calendar days since their last such basket.",
            "frequency": "How many such baskets they have.",
            "monetary": "The sum of all their lines, less refunds.",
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
            "rows_returned": "Rows that were left out as returns, for their negative quantity.",
            "timezone": "The zone in which instants fell on the calendar.",
            "paths": "The source's files, folders and globs, as absolute paths.",
        },
    ),
}

# For each command: the tables that it writes, and those that its new result makes stale.
_CUT = ("labels", "clusters", "centroids", "scores", "scaling")
WRITES = {
    "rules": ("items", "transactions", "itemsets", "rules", "_transactions", "_itemsets", "_rules", "item_groups"),
    "recommend": ("recommendations",),
    "cluster": (*_CUT, "points", "merges", "_clustering"),
    "cut": _CUT,
    "assign": ("assignments",),
    "distances": ("distances",),
    "customers": ("customers",),
}
OUTDATES = {
    "rules": ("transactions", "_transactions", "item_groups", "recommendations"),
    "cluster": ("merges", "assignments"),
    "cut": ("assignments",),
}
# The stored tables that each of these commands builds on.
BUILDS_ON = {"recommend": ("rules",), "cut": ("merges",), "assign": ("labels",)}


def writes(options: Options) -> tuple[str, ...]:
    """The tables that this call may write. With none, it leaves the database alone."""
    return () if getattr(options, "items", None) else WRITES.get(options.command, ())


def group_columns(rule_columns: Iterable[str]) -> list[str]:
    """The columns that `--by` added to `rules`."""
    return [column for column in rule_columns if column not in TABLES["rules"].columns]
