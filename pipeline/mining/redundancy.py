"""The rules that say no more than a simpler one."""

from collections.abc import Sequence

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.rules import united
from pipeline.statements import load


def redundant(engine: Engine, confident: WorkingTable, subsets_by_level: Sequence[WorkingTable]) -> WorkingTable:
    """(itemset_id, consequent_id). A simpler rule that is as confident meets every threshold too, so it was found."""
    best = [engine.create("best_2", load("mining/rules/pair_confidence", confident_rules=confident))]
    for k, subsets in enumerate(subsets_by_level[2:], 3):
        query = load("mining/rules/best_confidence", k=k, confident_rules=confident, subsets=subsets, best=best[-1])
        best.append(engine.create(f"best_{k}", query))
    every = united(engine, "best", best)
    found = engine.create("redundant_rules", load("mining/rules/redundant_rules", best=every))
    engine.drop(every, *best)
    return found
