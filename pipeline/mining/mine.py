"""`rules`. `mine` goes from baskets to rules, and `gathering.py` gets the baskets."""

from dataclasses import replace
from functools import cache, partial

from pipeline.engines import Engine, Made
from pipeline.mining import apriori, chance, explain, output, redundancy, rules, thresholds
from pipeline.mining.baskets import notice_twins
from pipeline.mining.guards.limits import Limits
from pipeline.mining.incremental.margin import Margin
from pipeline.mining.incremental.night import Night
from pipeline.mining.layout import tails
from pipeline.mining.rules import Found
from pipeline.mining.search import Criteria, Tails, Tuning, searching
from pipeline.mining.sold import Sold
from pipeline.mining.variants import hierarchy, revenue, targets, top
from pipeline.results import audits
from pipeline.results.workspace import Workspace
from pipeline.sales.hierarchy import Hierarchy
from pipeline.sales.roles import Sales
from pipeline.sources.source import Source
from pipeline.statements import load, sql


def mine(
    workspace: Workspace,
    engine: Engine,
    source: Source,
    columns: Sales,
    sold: Sold,
    criteria: Criteria,
    lineage: Hierarchy | None,
    tuning: Tuning,
) -> tuple[output.Mined, bool]:
    """Mine on the engine, and stage the results in the source's analysis.

    The last value says that there are no rules, though lower thresholds would give some.
    """
    local, items, tallies, groups = workspace.engine, sold.items, sold.tallies, lineage.table if lineage else None
    floors = thresholds.of_groups(local, items, criteria)
    relatives = hierarchy.relatives(local, groups, items) if groups else None
    wanted = targets.mark(engine, criteria.targets, items, sold.baskets)
    limits = Limits(criteria.max_itemsets, criteria.max_length, sold.keys.by, lineage.tiers if lineage else 1)
    margin = None
    if isinstance(sold, Night) and Margin.is_worthwhile(sold, criteria, tuning):
        margin = Margin(local, sold, criteria, limits, relatives, tuning)
    found, settled = _search(engine, criteria, wanted, floors, limits, relatives, margin, tuning)

    with workspace.progress.step("tables"):
        subsets = found.subsets
        order = output.order(local, items, found.levels[0], subsets)
        kept = top.pruned(local, criteria.top, found.strong, items, order.itemsets) if criteria.top else found.strong
        model = chance.model(local, tallies, items, found.levels[0])
        expected = chance.of_itemsets(local, model, found.itemsets, len(found.levels))
        kept = local.create(
            "adjusted_rules", load("mining/chance/adjusted_rules", rules=kept, expected_counts=expected)
        )
        if columns.amount and margin and margin.itemsets:
            revenues = local.view("revenues", sql("SELECT itemset_id, revenue FROM $all", all=margin.itemsets))
        else:
            revenues = revenue.by_itemset(engine, sold.amounts if columns.amount else None, found.levels, subsets, kept)
        mined = output.Mined(
            items=items,
            thresholds=settled,
            itemsets=found.itemsets,
            subsets=subsets,
            rules=kept,
            order=order,
            redundant=redundancy.redundant(local, found.confident, found.subsets_by_level),
            revenues=revenues,
            hierarchy=groups,
            by=sold.keys.by,
            levels=found.levels,
            expected=expected,
            named=[item for side in wanted.sides.values() for item in side],
            shoppers=sold.amounts if columns.customer else None,
        )
        output.stage(workspace, source.schema, mined, sold.bands, criteria, wanted)
        audits.run(workspace, "support_within_subsets", subsets=subsets)
        audits.run(workspace, "measures_in_range", rules=workspace.staged_only(source.schema)["rules"])
    notice_twins(local, items)
    ended = explain.Ended(found, kept, sold.baskets, floors, sold.outcome)
    sold.outcome.remarks += explain.remarks(engine, ended, criteria, source, has_groups=bool(sold.keys.by))
    return mined, not kept.rows and explain.has_pairs(engine, wanted)


def _search(
    engine: Engine,
    criteria: Criteria,
    wanted: targets.Targets,
    floors: Made,
    limits: Limits,
    relatives: Made | None,
    margin: Margin | None,
    tuning: Tuning,
) -> tuple[Found, Made]:
    """The itemsets and rules, and each group's threshold: its floor, or where `--top` settled."""
    local, has_targets = engine.local, bool(wanted.sides)

    @cache
    def laid_out() -> Tails:
        lowest = margin.lowered(floors, "lowest") if margin else floors
        return tails.of_baskets(engine, wanted.baskets(), wanted.items, lowest, tuning, has_targets=has_targets)

    search = partial(
        searching, local, laid_out, wanted.items, has_targets=has_targets, relatives=relatives, tuning=tuning
    )

    def trial(least: Made, limits: Limits) -> Found:
        searched = search(least)
        if margin and margin.covers(least):
            levels = margin.levels(searched, limits)
        else:
            levels = apriori.frequent_itemsets(engine, searched, limits)
        return rules.generate(local, searched, levels, criteria, wanted, limits)

    if margin:
        margin.carry(floors)
    if not criteria.top:
        if margin:
            margin.secure(floors, floors, search)
        return trial(floors, limits), floors
    first = margin.floors if margin else None
    found, settled = top.lower_until_enough(local, criteria.top, wanted, floors, limits, trial, tuning, first)
    limits = replace(limits, counts_rules=False)
    if margin and margin.secure(floors, settled, search):
        return trial(settled, limits), settled
    levels = top.levels_within(local, last := search(settled), found.levels)
    return rules.generate(local, last, levels, criteria, wanted, limits), settled
