"""`rules`. `mine` follows a sales line from the source to a rule."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pipeline.engines import Engine, Made
from pipeline.mining import apriori, chance, explain, output, redundancy, rules, thresholds
from pipeline.mining.baskets import count_items, gather, notice_twins, tally
from pipeline.mining.guards.limits import Limits
from pipeline.mining.layout import tails
from pipeline.mining.rules import Found
from pipeline.mining.search import Criteria, Search, Tails, Tuning
from pipeline.mining.variants import hierarchy, revenue, targets, top
from pipeline.results import audits
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes import sales
from pipeline.sources.shapes.hierarchy import load_hierarchy
from pipeline.sources.source import Source
from pipeline.statements import load, sql


def mine(
    workspace: Workspace,
    engine: Engine,
    source: Source,
    columns: sales.Sales,
    criteria: Criteria,
    product_levels: tuple[Source, Sequence[str]] | None,
    tuning: Tuning,
) -> tuple[output.Mined, Outcome, bool]:
    """Mine on the engine, and stage the results in the source's analysis.

    The last value says that there are no rules, though lower thresholds would give some.
    """
    local = workspace.engine
    lineage = load_hierarchy(workspace, *product_levels) if product_levels else None
    groups = lineage.table if lineage else None
    with sales.lines(workspace, engine, source, columns) as lines:
        output.check_names(lines)
        baskets = gather(engine, lines, groups, tuning)
        amounts = revenue.by_item(engine, lines, baskets, columns)

    tallies = tally(engine, baskets, lines, columns)
    items = count_items(engine, baskets, tallies)
    floors = thresholds.of_groups(engine, items, criteria)
    relatives = hierarchy.relatives(engine, groups, items) if groups else None
    wanted = targets.mark(engine, criteria.targets, items, baskets.table)
    limits = Limits(criteria.max_itemsets, criteria.max_length, lines.by, lineage.tiers if lineage else 1)
    laid_out = tails.of_baskets(engine, wanted.baskets, items, floors, tuning, has_targets=bool(wanted.sides))
    search = partial(_search, engine, laid_out, wanted, relatives, tuning)

    def trial(least: Made, limits: Limits) -> Found:
        searched = search(least)
        levels = apriori.frequent_itemsets(engine, searched, limits)
        return rules.generate(engine, searched, levels, criteria, wanted, limits)

    if criteria.top:
        found, settled = top.lower_until_enough(engine, criteria.top, wanted, floors, limits, trial, tuning)
        levels = top.levels_within(engine, last := search(settled), found.levels)
        found = rules.generate(engine, last, levels, criteria, wanted, replace(limits, counts_rules=False))
    else:
        found, settled = trial(floors, limits), floors

    with workspace.progress.step("tables"):
        # On a cluster the baskets stay where they are, and so are no part of the result.
        engine.bring_back(items, settled, found.levels[0], found.itemsets, found.confident, found.strong)
        engine.bring_back(*found.subsets_by_level, tallies.bands, tallies.items)
        subsets = rules.united(local, "subsets", found.subsets_by_level)
        order = output.order(local, items, found.levels[0], subsets)
        kept = top.pruned(local, criteria.top, found.strong, items, order.itemsets) if criteria.top else found.strong
        model = chance.model(local, tallies, items, found.levels[0])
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
            revenues=revenue.by_itemset(local, amounts if columns.amount else None, found.levels, subsets, kept),
            baskets=baskets.table if engine is local else None,
            hierarchy=groups,
            by=lines.by,
            levels=found.levels,
            expected=expected,
            named=[item for side in wanted.sides.values() for item in side],
            shoppers=amounts if columns.customer else None,
        )
        output.stage(workspace, source.analysis, mined, lines, criteria, wanted)
        audits.run(workspace, "support_within_subsets", subsets=subsets)
        audits.run(workspace, "measures_in_range", rules=workspace.staged_only(source.analysis)["rules"])
    notice_twins(local, items)
    ended = explain.Ended(found, kept, baskets.table, floors, baskets.outcome)
    baskets.outcome.remarks += explain.remarks(engine, ended, criteria, source, has_groups=bool(lines.by))
    could_have_rules = not kept.rows and engine is local and explain.has_pairs(engine, wanted)
    return mined, baskets.outcome, could_have_rules


def _search(
    engine: Engine, laid_out: Tails, wanted: targets.Targets, relatives: Made | None, tuning: Tuning, least: Made
) -> Search:
    """At the thresholds that `least` gives each group."""
    items = engine.create("searched_items", load("mining/levels/searched_items", items=wanted.items, thresholds=least))
    lowest, highest = engine.row(sql("SELECT min(min_count), max(min_count) FROM $items", items=items))
    return Search(laid_out, items, lowest, lowest < highest, bool(wanted.sides), relatives, tuning)
