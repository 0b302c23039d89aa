"""The steps of `rules`, in order: from baskets to frequent itemsets, to rules, to the tables that users read."""

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import chance, output, rules, thresholds, totals
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.guards.limits import Limits
from pipeline.mining.incremental.miner import choose_miner
from pipeline.mining.miner import Miner, MiningTask
from pipeline.mining.output import MiningResult, SortOrder
from pipeline.mining.search import Criteria
from pipeline.mining.tuning import Tuning
from pipeline.mining.variants import top
from pipeline.mining.variants.hierarchy import find_relatives
from pipeline.mining.variants.targets import find_targets
from pipeline.results import audits
from pipeline.sales.baskets import Baskets
from pipeline.sales.hierarchy import Hierarchy
from pipeline.sales.items import notice_near_duplicates
from pipeline.sales.model import Request
from pipeline.statements import Hint, load, sql


def mine(
    request: Request, encoded: EncodedBaskets, criteria: Criteria, hierarchy: Hierarchy | None, tuning: Tuning
) -> MiningResult:
    """Mine the baskets for rules, and stage the result tables."""
    workspace, engine, local = request.workspace, request.engine, request.engine.local
    baskets, items = encoded.baskets, encoded.items
    tiers = hierarchy.tiers if hierarchy else 1
    task = MiningTask(
        engine=engine,
        criteria=criteria,
        min_counts=thresholds.min_counts(local, items, criteria.min_support, criteria.min_count),
        relatives=find_relatives(local, hierarchy.table, items) if hierarchy else None,
        targets=find_targets(engine, criteria.targets, items, baskets.table),
        limits=Limits(
            criteria.max_itemsets, criteria.max_length, baskets.keys.by, tiers, applies_to_rules=not criteria.top
        ),
        tuning=tuning,
    )
    miner = choose_miner(task, encoded.stored) if encoded.stored else Miner(task, task.min_counts)
    min_counts, last_trial = top.find_min_counts(miner, criteria.top) if criteria.top else (task.min_counts, None)
    frequent = miner.mine_final(min_counts, last_trial)
    rule_set = rules.generate(task, frequent, task.limits)
    with workspace.progress.step("tables"):
        order = output.sort(local, items, rule_set)
        chosen = top.top_rules(local, criteria.top, rule_set, order.itemsets) if criteria.top else rule_set.strong
        model = chance.fit(local, encoded.tallies, items, rule_set.levels[0])
        expected = chance.expected_counts(local, model, rule_set.itemsets, len(rule_set.levels))
        expected = chance.allow_for_days_and_stores(local, expected, encoded.tallies, items, rule_set.levels)
        query = load("mining/chance/adjusted_rules", rules=chosen, expected_counts=expected)
        chosen = local.create("adjusted_rules", query)
        result = MiningResult(
            baskets=baskets,
            items=items,
            criteria=criteria,
            targets=task.targets,
            min_counts=min_counts,
            rule_set=rule_set,
            rules=chosen,
            order=order,
            expected_counts=expected,
            redundant_rules=rules.find_redundant(local, rule_set),
            revenues=frequent.revenues or _total_revenues(engine, baskets, order, chosen),
        )
        output.stage(workspace, request.analysis, result, hierarchy.table if hierarchy else None)
        audits.run(workspace, "support_within_subsets", subsets=rule_set.subsets)
        audits.run(workspace, "measures_in_range", rules=workspace.staged_only(request.analysis)["rules"])
        workspace.stage_all(request.analysis, frequent.to_keep)
    notice_near_duplicates(local, items)
    return result


def _total_revenues(engine: Engine, baskets: Baskets, order: SortOrder, chosen_rules: WorkingTable) -> WorkingTable:
    """Create (itemset_id, revenue) for the rules' itemsets. It has no rows if the sales have no money."""
    local = engine.local
    if not baskets.roles.amount:
        return local.create("itemset_revenue", sql("SELECT 0 AS itemset_id, 0 AS revenue WHERE false"))
    itemsets = sql(
        "SELECT itemset_id, list_select((SELECT list(item_id ORDER BY place) FROM $items), places) AS item_ids\n"
        "FROM $itemsets SEMI JOIN (SELECT DISTINCT itemset_id FROM $rules) USING (itemset_id)",
        items=order.items,
        itemsets=order.itemsets,
        rules=chosen_rules,
    ).hinted(Hint.JOINS_AS_WRITTEN)  # Otherwise the list of all items may be copied into every row.
    summed = totals.total_itemsets(engine, "rule_totals", baskets.table(), itemsets, [totals.revenue(baskets.money())])
    revenues = local.create("itemset_revenue", sql("SELECT itemset_id, revenue FROM $totals", totals=summed))
    local.drop(summed)
    return revenues
