"""Rules from frequent itemsets: each way of moving some of an itemset's items to the right of the arrow."""

from sqlglot import exp

from pipeline.engines import Engine
from pipeline.mining import levels
from pipeline.mining.thresholds import at_least
from pipeline.options import RulesOptions
from pipeline.statements import load, name


def link(engine: Engine, longest: int) -> None:
    """Make `frequent_itemsets`, with every level, and `subsets`, which links each itemset to those one item smaller."""
    lengths = range(1, longest + 1)
    for k in lengths:
        engine.create(levels.subsets(k), levels.immediate_subsets(k))
    engine.create("frequent_itemsets", levels.stacked({k: levels.level(k) for k in lengths}))
    engine.view("subsets", levels.stacked({k: levels.subsets(k) for k in lengths}))


def generate(engine: Engine, options: RulesOptions, baskets: int) -> int:
    """Make `strong_rules`: those that meet the thresholds, as ids and counts."""
    is_confident = at_least(["whole.count"], ["antecedent.count"], options.min_confidence)
    sizes = [engine.create("rules_1", load("mining/single_consequent_rules", is_confident=is_confident))]
    while sizes[-1] and len(sizes) != options.max_consequent:
        grown = load("mining/longer_consequent_rules", rules=name(f"rules_{len(sizes)}"), is_confident=is_confident)
        sizes.append(engine.create(f"rules_{len(sizes) + 1}", grown))
    confident = levels.stacked({size: f"rules_{size}" for size in range(1, len(sizes) + 1)})
    has_lift = exp.true()
    if options.min_lift:
        has_lift = at_least(["rules.count", str(baskets)], ["antecedent_count", "consequent.count"], options.min_lift)
    return engine.create("strong_rules", load("mining/strong_rules", rules=confident, has_lift=has_lift))
