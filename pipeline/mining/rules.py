"""Rules from frequent itemsets: each way of moving some of an itemset's items to the right of the arrow."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from pipeline.engines import Engine
from pipeline.mining.limits import Limits
from pipeline.mining.thresholds import at_least
from pipeline.mining.trees import select, union_all
from pipeline.options import RulesOptions
from pipeline.statements import Value, load, name


def generate(engine: Engine, options: RulesOptions, sizes: Sequence[int], limits: Limits) -> int:
    """Make `strong_rules`, as ids and counts, and count them. On the way come `frequent_itemsets` and `subsets`."""
    lengths = range(1, len(sizes) + 1)
    is_confident = at_least(["count"], ["subset_count"], options.min_confidence)
    found = 0
    for k in lengths:
        engine.create(f"subsets_{k}", _immediate_subsets(k))
        rules = load("mining/single_consequent_rules", subsets=name(f"subsets_{k}"), k=k, is_confident=is_confident)
        found += (engine.create if k == 1 else engine.append)("rules_1", rules)
        limits.check_rules(engine, found, sizes, k, "a higher --min-confidence")
    engine.view("subsets", stacked(f"subsets_{k}" for k in lengths))
    engine.create("frequent_itemsets", union_all(*(select("*", f"{k} AS length", from_=f"level_{k}") for k in lengths)))
    tables = ["rules_1"]
    while len(tables) < min(options.max_consequent or len(sizes), len(sizes) - 1):
        values: dict[str, Value] = {
            "rules": name(tables[-1]),
            "is_confident": is_confident,
            "most": limits.max_itemsets - found + 1,
        }
        tables.append(f"rules_{len(tables) + 1}")
        found += engine.create(tables[-1], load("mining/longer_consequent_rules", **values))
        limits.check_rules(engine, found, [], len(sizes), f"--max-consequent {len(tables) - 1}")
    engine.view("confident_rules", stacked(tables))
    return engine.create("strong_rules", _strong(options))


def mark_redundant(engine: Engine, longest: int) -> None:
    """Make `redundant_rules`. A simpler rule that is as confident also meets every threshold, so it is among ours."""
    engine.create("best_2", load("mining/best_confidence", k=2, inherited=_nothing_inherited()))
    for k in range(3, longest + 1):
        inherited = select(
            *(
                "subsets.itemset_id",
                "consequent_id",
                "CAST(NULL AS DOUBLE) AS own",
                "GREATEST(own, simpler) AS simpler",
            ),
            from_=f"subsets_{k} AS subsets",
            joins=[(f"best_{k - 1} AS best", "best.itemset_id = subsets.subset_id")],
        )
        engine.create(f"best_{k}", load("mining/best_confidence", k=k, inherited=inherited))
    every = stacked(f"best_{k}" for k in range(2, max(longest, 2) + 1))
    engine.create(
        "redundant_rules",
        select("itemset_id", "consequent_id", from_="best", where=["simpler >= own"], with_={"best": every}),
    )
    engine.drop(*(f"best_{k}" for k in range(2, longest + 1)))


def _nothing_inherited() -> exp.Select:
    return select(
        "itemset_id",
        "consequent_id",
        "NULL AS own",
        "CAST(NULL AS DOUBLE) AS simpler",
        from_="confident_rules",
        where=["FALSE"],
    )


def _immediate_subsets(k: int) -> exp.Query:
    """subsets_k(itemset_id, count, item_id, subset_id, subset_count): each itemset without each of its items in turn.

    Without its last item, an itemset is its prefix. Without any other, it is a subset of its prefix, plus that item.
    """
    if k == 1:
        return select(
            "itemset_id",
            "count",
            "item_id",
            "prefix_id AS subset_id",
            "CAST(NULL AS BIGINT) AS subset_count",
            from_="level_1",
        )
    whole, subset = (
        ("whole.itemset_id", "whole.count"),
        ("subset.itemset_id AS subset_id", "subset.count AS subset_count"),
    )
    smaller = f"level_{k - 1} AS subset"
    return union_all(
        select(
            *whole,
            "whole.item_id",
            *subset,
            from_=f"level_{k} AS whole",
            joins=[(smaller, "subset.itemset_id = whole.prefix_id")],
        ),
        select(
            *whole,
            "part.item_id",
            *subset,
            from_=f"subsets_{k - 1} AS part",
            joins=[
                (f"level_{k} AS whole", "whole.prefix_id = part.itemset_id"),
                (smaller, "subset.prefix_id = part.subset_id AND subset.item_id = whole.item_id"),
            ],
        ),
    )


def _strong(options: RulesOptions) -> exp.Select:
    """The confident rules that have enough lift, and the items asked for."""
    holds = "{0}_id IN (SELECT itemset_id FROM subsets WHERE item_id IN (SELECT item_id FROM {0}_targets))"
    lift = at_least(["rules.count", "baskets"], ["antecedent_count", "consequent.count"], options.min_lift or 0)
    return select(
        *("rules.itemset_id", "antecedent_id", "consequent_id", "moved_item", "rules.count", "antecedent_count"),
        *("consequent.count AS consequent_count", "baskets"),
        from_="confident_rules AS rules",
        joins=[
            ("frequent_itemsets AS consequent", "consequent.itemset_id = consequent_id"),
            ("items", "items.item_id = moved_item"),
        ],
        where=[
            lift if options.min_lift else None,
            holds.format("antecedent") if options.antecedent else None,
            holds.format("consequent") if options.consequent else None,
        ],
    )


def stacked(tables: Iterable[str]) -> exp.Query:
    return union_all(*(select("*", from_=table) for table in tables))
