"""Generating rules, by moving a frequent itemset's items to the right of the arrow, and finding the redundant ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.guards.limits import Limits
from pipeline.mining.miner import FrequentItemsets, MiningTask
from pipeline.mining.search import Criteria, Levels, Search
from pipeline.mining.thresholds import ratio_reaches
from pipeline.mining.variants.targets import Targets
from pipeline.statements import Hint, Sql, all_of, load, sql, stacked
from pipeline.text import counted


@dataclass(frozen=True)
class RuleSet:
    """A search's itemsets and rules, as ids and counts."""

    # As `Search` has them.
    items: WorkingTable
    # Apriori's levels, and all of them in one table, with each itemset's `length`.
    levels: Levels
    itemsets: WorkingTable
    # (itemset_id, count, item_id, subset_id, subset_count): for each itemset and item in it, the subset without that
    # item. There is a table for each level, and a view of them all.
    subsets_by_level: Sequence[WorkingTable]
    subsets: WorkingTable
    # (itemset_id, antecedent_id, consequent_id, moved_item, count, antecedent_count), where `moved_item` is the last
    # that went to the right. Confident rules reach `--min-confidence`. Strong ones meet the other criteria too.
    confident: WorkingTable
    strong: WorkingTable


def generate(task: MiningTask, frequent: FrequentItemsets, limits: Limits) -> RuleSet:
    """Generate the rules with one item on the right, and from those the rules with two, and so on."""
    engine, criteria, search, levels = task.engine.local, task.criteria, frequent.search, frequent.levels
    is_confident = ratio_reaches([sql("count")], [sql("subset_count")], criteria.min_confidence)
    # The limit is on the rules that are stored. Where that is every confident one, it can be checked sooner.
    stores_all = not (criteria.min_lift or criteria.targets or criteria.top)
    with engine.progress.step("rules") as step:
        parts = (sql("SELECT *, $k AS length FROM $level", k=k, level=level) for k, level in enumerate(levels, 1))
        itemsets = engine.create("frequent_itemsets", stacked(parts))
        subsets_by_level: list[WorkingTable] = []
        confident: list[WorkingTable] = []  # A table for each size of consequent.
        for k in range(1, len(levels) + 1):
            subsets_by_level.append(engine.create(f"subsets_{k}", _subsets_query(levels[:k], subsets_by_level)))
            query = load(
                "mining/rules/single_consequent_rules", subsets=subsets_by_level[-1], k=k, is_confident=is_confident
            )
            confident = [engine.append(confident[0], query) if confident else engine.create("rules_1", query)]
            if stores_all:
                limits.check_rules(search, confident[0].rows, levels[:k], k - 1, "a higher --min-confidence")
        subsets = _union_view(engine, "subsets", subsets_by_level)

        tables = {"frequent_itemsets": itemsets, "subsets": subsets, "items": search.items}
        is_strong = _is_strong(criteria, task.targets, subsets)
        query = load("mining/rules/strong_rules", rules=confident[0], is_strong=is_strong, **tables)
        strong = engine.create("strong_rules", query)
        limits.check_rules(search, strong.rows, levels, 0, "a higher --min-confidence")
        for size in range(2, min(criteria.max_consequent or len(levels), len(levels) - 1) + 1):
            tests = {"is_confident": is_confident, "could_be_strong": _could_be_strong(search, criteria)}
            query = load("mining/rules/longer_consequent_rules", rules=confident[-1], **tests, **tables)
            if stores_all:  # One rule past the limit is enough to refuse the run.
                query = sql("$rules\nLIMIT $most", rules=query, most=limits.max_itemsets - strong.rows + 1)
            confident.append(engine.create(f"rules_{size}", query.hinted(Hint.JOINS_AS_WRITTEN)))
            query = load("mining/rules/strong_rules", rules=confident[-1], is_strong=is_strong, **tables)
            strong = engine.append(strong, query)
            limits.check_rules(search, strong.rows, levels, 0, f"--max-consequent {size - 1}")
        step.detail = counted(strong.rows, "rule")
    all_confident = _union_view(engine, "confident_rules", confident)
    return RuleSet(search.items, levels, itemsets, subsets_by_level, subsets, all_confident, strong)


def find_redundant(engine: Engine, rule_set: RuleSet) -> WorkingTable:
    """Create (itemset_id, consequent_id) for each rule that is no more confident than one with part of its antecedent.

    Such a simpler rule meets every threshold too, so it is always among the confident rules.
    """
    of_pairs = (
        "SELECT itemset_id, consequent_id, count / antecedent_count AS confidence, NULL::DOUBLE AS best_simpler\n"
        "FROM $rules WHERE length = 2"
    )
    by_level = [engine.create("confidences_2", sql(of_pairs, rules=rule_set.confident))]
    for k, subsets in enumerate(rule_set.subsets_by_level[2:], 3):
        query = load("mining/rules/confidences", k=k, rules=rule_set.confident, subsets=subsets, smaller=by_level[-1])
        by_level.append(engine.create(f"confidences_{k}", query))
    confidences = _union_view(engine, "confidences", by_level)
    query = sql("SELECT itemset_id, consequent_id FROM $rules WHERE best_simpler >= confidence", rules=confidences)
    redundant = engine.create("redundant_rules", query)
    engine.drop(confidences, *by_level)
    return redundant


def _union_view(engine: Engine, name: str, tables: Sequence[WorkingTable]) -> WorkingTable:
    return engine.view(name, stacked(sql("SELECT * FROM $table", table=each) for each in tables))


def _subsets_query(levels: Levels, smaller_subsets: Sequence[WorkingTable]) -> Sql:
    """The subsets of the last level's itemsets, given those of the levels before it."""
    if len(levels) == 1:  # An item's only subset is the empty one, which no rule has as a side.
        query = "SELECT itemset_id, count, item_id, 0 AS subset_id, CAST(NULL AS BIGINT) AS subset_count FROM $level"
        return sql(query, level=levels[0])
    tables = {"level": levels[-1], "smaller": levels[-2], "subsets": smaller_subsets[-1]}
    return load("mining/rules/subsets", **tables).hinted(Hint.JOINS_AS_WRITTEN)


def _could_be_strong(search: Search, criteria: Criteria) -> Sql:
    """A test that some rule of an itemset could reach `--min-lift`. None has more lift than 1 / its support."""
    if not criteria.min_lift:
        return sql("true")
    baskets = sql("(SELECT max(baskets) FROM $items)", items=search.items)
    # A second factor has this worked out in 128 bits, which a large `--min-lift` needs.
    return ratio_reaches([baskets, sql("1")], [sql("rules.count")], criteria.min_lift)


def _is_strong(criteria: Criteria, targets: Targets, subsets: WorkingTable) -> Sql:
    """A test that a confident rule has the chosen items, and enough lift."""
    sides = {"antecedent": sql("antecedent_id"), "consequent": sql("consequent_id")}
    tests = [targets.has_chosen_item(side, sides[side], subsets) for side in targets.item_ids]
    if criteria.min_lift:
        observed, by_chance = [sql("rules.count"), sql("baskets")], [sql("antecedent_count"), sql("consequent.count")]
        tests.append(ratio_reaches(observed, by_chance, criteria.min_lift))
    return all_of(tests)
