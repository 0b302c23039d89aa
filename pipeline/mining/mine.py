"""`rules`: from baskets to frequent itemsets, to rules, to the tables that users read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import chance, explain, output, redundancy, rules, thresholds, totals
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.frequent import Frequent, FrequentItemsets, Problem
from pipeline.mining.guards.limits import Limits
from pipeline.mining.rules import Found
from pipeline.mining.search import Criteria
from pipeline.mining.tuning import Tuning
from pipeline.mining.variants import hierarchy, targets, top
from pipeline.results import audits
from pipeline.results.schema import Table
from pipeline.sales.baskets import Baskets
from pipeline.sales.hierarchy import Hierarchy
from pipeline.sales.items import notice_twins
from pipeline.sales.model import Request
from pipeline.statements import Hint, Sql, load, sql


@dataclass(frozen=True)
class Mining:
    mined: output.Mined
    # Sentences for the summary.
    remarks: list[str]
    # There are no rules, though lower thresholds would give some.
    is_too_strict: bool
    # As `Frequent` has it.
    to_keep: Mapping[Table, Sql]


def mine(
    request: Request,
    encoded: EncodedBaskets,
    criteria: Criteria,
    lineage: Hierarchy | None,
    itemsets_of: Callable[[Problem], FrequentItemsets],
    tuning: Tuning,
) -> Mining:
    """Mine on the request's engine, and stage the results in its analysis."""
    workspace, engine, local = request.workspace, request.engine, request.engine.local
    baskets, items, groups = encoded.baskets, encoded.items, lineage.table if lineage else None
    floors = thresholds.of_groups(local, items, criteria)
    relatives = hierarchy.relatives(local, groups, items) if groups else None
    wanted = targets.mark(engine, criteria.targets, items, baskets.table)
    limits = Limits(criteria.max_itemsets, criteria.max_length, baskets.keys.by, lineage.tiers if lineage else 1)
    problem = Problem(engine, criteria, wanted, floors, limits, relatives, tuning)
    frequent, found, settled = _search(problem, itemsets_of(problem))
    with workspace.progress.step("tables"):
        subsets = found.subsets
        order = output.order(local, items, found.levels[0], subsets)
        kept = top.pruned(local, criteria.top, found.strong, items, order.itemsets) if criteria.top else found.strong
        model = chance.model(local, encoded.tallies, items, found.levels[0])
        expected = chance.of_itemsets(local, model, found.itemsets, len(found.levels))
        kept = local.create(
            "adjusted_rules", load("mining/chance/adjusted_rules", rules=kept, expected_counts=expected)
        )
        mined = output.Mined(
            items=items,
            thresholds=settled,
            itemsets=found.itemsets,
            subsets=subsets,
            rules=kept,
            order=order,
            redundant=redundancy.redundant(local, found.confident, found.subsets_by_level),
            revenues=frequent.revenues or _revenues(engine, baskets, order, kept),
            hierarchy=groups,
            by=baskets.keys.by,
            levels=found.levels,
            expected=expected,
            named=[item for side in wanted.sides.values() for item in side],
            shoppers=baskets.lines if baskets.roles.customer else None,
        )
        output.stage(workspace, request.analysis, mined, baskets.bands, criteria, wanted)
        audits.run(workspace, "support_within_subsets", subsets=subsets)
        audits.run(workspace, "measures_in_range", rules=workspace.staged_only(request.analysis)["rules"])
    notice_twins(local, items)
    ended = explain.Ended(found, kept, baskets.table, floors, baskets.outcome)
    remarks = explain.remarks(engine, ended, criteria, request.selection, has_groups=bool(baskets.keys.by))
    return Mining(mined, remarks, not kept.rows and explain.has_pairs(engine, wanted), frequent.to_keep)


def _revenues(engine: Engine, baskets: Baskets, order: output.Order, kept: WorkingTable) -> WorkingTable:
    """(itemset_id, revenue) for the rules' itemsets. It has no rows if the sales have no money."""
    if not (baskets.lines and baskets.roles.amount):
        return engine.local.create("itemset_revenue", sql("SELECT 0 AS itemset_id, 0 AS revenue WHERE false"))
    itemsets = load(
        "mining/output/rule_itemsets", rules=kept, ordered_itemsets=order.itemsets, item_order=order.items
    ).hinted(Hint.JOINS_AS_WRITTEN)
    found = totals.of_itemsets(engine, "rule_totals", baskets.lines, itemsets, totals.Measures(revenue=True))
    revenues = engine.local.create("itemset_revenue", sql("SELECT itemset_id, revenue FROM $found", found=found))
    engine.local.drop(found)
    return revenues


def _search(problem: Problem, itemsets: FrequentItemsets) -> tuple[Frequent, Found, WorkingTable]:
    """The itemsets, their rules, and each group's threshold: its floor, or where `--top` settled."""
    local, criteria, wanted = problem.engine.local, problem.criteria, problem.targets

    def trial(least: WorkingTable, limits: Limits) -> Found:
        frequent = itemsets.trial(least, limits)
        return rules.generate(local, frequent.search, frequent.levels, criteria, wanted, limits)

    settled, limits, last_trial = problem.floors, problem.limits, None
    if criteria.top:
        found, settled = top.lower_until_enough(
            local, criteria.top, wanted, problem.floors, limits, trial, problem.tuning, itemsets.first_guess
        )
        limits, last_trial = replace(limits, counts_rules=False), found.levels
    frequent = itemsets.final(settled, limits, last_trial)
    return frequent, rules.generate(local, frequent.search, frequent.levels, criteria, wanted, limits), settled
