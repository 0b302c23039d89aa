"""Rules from frequent itemsets: each way of moving some of an itemset's items to the right of the arrow."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.mining.guards.limits import Limits
from pipeline.mining.search import Criteria, Search
from pipeline.mining.thresholds import at_least
from pipeline.mining.variants.targets import Targets
from pipeline.statements import Hint, Sql, all_of, load, sql, stacked
from pipeline.text import counted


@dataclass(frozen=True)
class Found:
    """A search's itemsets and rules, as ids and counts."""

    items: WorkingTable
    levels: Sequence[WorkingTable]
    # All the levels in one, with `length`.
    itemsets: WorkingTable
    # (itemset_id, count, item_id, subset_id, subset_count): each itemset without each of its items.
    subsets_by_level: Sequence[WorkingTable]
    subsets: WorkingTable
    # (itemset_id, antecedent_id, consequent_id, moved_item, count, antecedent_count): those with enough confidence,
    # and those that meet every threshold.
    confident: WorkingTable
    strong: WorkingTable


def generate(
    engine: Engine, search: Search, levels: Sequence[WorkingTable], criteria: Criteria, wanted: Targets, limits: Limits
) -> Found:
    is_confident = at_least([sql("count")], [sql("subset_count")], criteria.min_confidence)
    # The limit is on the rules that are stored. Only where every confident one is can it be checked sooner.
    is_all_kept = not (criteria.min_lift or criteria.targets or criteria.top)
    with engine.progress.step("rules") as step:
        parts = (sql("SELECT *, $k AS length FROM $level", k=k, level=level) for k, level in enumerate(levels, 1))
        itemsets = engine.create("frequent_itemsets", stacked(parts))
        by_level, by_width = list[WorkingTable](), list[WorkingTable]()
        for k in range(1, len(levels) + 1):
            by_level.append(engine.create(f"subsets_{k}", _immediate_subsets(levels[:k], by_level)))
            rules = load("mining/rules/single_consequent_rules", subsets=by_level[-1], k=k, is_confident=is_confident)
            by_width = [engine.append(by_width[0], rules) if by_width else engine.create("rules_1", rules)]
            if is_all_kept:
                limits.check_rules(engine, search, by_width[0].rows, levels[:k], k - 1, "a higher --min-confidence")
        subsets = united(engine, "subsets", by_level)

        tables = {"frequent_itemsets": itemsets, "subsets": subsets, "items": search.items}
        is_strong = _is_strong(criteria, wanted, subsets)
        strong = engine.create(
            "strong_rules", load("mining/rules/strong_rules", rules=by_width[0], is_strong=is_strong, **tables)
        )
        limits.check_rules(engine, search, strong.rows, levels, 0, "a higher --min-confidence")
        for width in range(2, min(criteria.max_consequent or len(levels), len(levels) - 1) + 1):
            # Reaching this many ends the run with a refusal.
            cap = sql("LIMIT $most" if is_all_kept else "", most=limits.max_itemsets - strong.rows + 1)
            values = {"is_confident": is_confident, "could_be_strong": _could_be_strong(search, criteria), "cap": cap}
            by_width.append(
                engine.create(
                    f"rules_{width}",
                    load("mining/rules/longer_consequent_rules", rules=by_width[-1], **values, **tables).hinted(
                        Hint.JOINS_AS_WRITTEN
                    ),
                )
            )
            strong = engine.append(
                strong, load("mining/rules/strong_rules", rules=by_width[-1], is_strong=is_strong, **tables)
            )
            limits.check_rules(engine, search, strong.rows, levels, 0, f"--max-consequent {width - 1}")
        step.detail = counted(strong.rows, "rule")
    return Found(search.items, levels, itemsets, by_level, subsets, united(engine, "confident_rules", by_width), strong)


def united(engine: Engine, view: str, tables: Sequence[WorkingTable]) -> WorkingTable:
    """One name for the rows of them all."""
    return engine.view(view, stacked(sql("SELECT * FROM $table", table=each) for each in tables))


def _immediate_subsets(levels: Sequence[WorkingTable], smaller: Sequence[WorkingTable]) -> Sql:
    if not smaller:
        return load("mining/rules/item_subsets", level=levels[0])
    return load("mining/rules/subsets", level=levels[-1], smaller=levels[-2], subsets=smaller[-1]).hinted(
        Hint.JOINS_AS_WRITTEN
    )


def _could_be_strong(search: Search, criteria: Criteria) -> Sql:
    """No rule has more lift than all the baskets over those of its itemset, however its items are split."""
    if not criteria.min_lift:
        return sql("true")
    baskets = sql("(SELECT max(baskets) FROM $items)", items=search.items)
    return at_least([baskets, sql("1")], [sql("rules.count")], criteria.min_lift)


def _is_strong(criteria: Criteria, wanted: Targets, subsets: WorkingTable) -> Sql:
    sides = {"antecedent": sql("antecedent_id"), "consequent": sql("consequent_id")}
    tests = [wanted.holds(side, sides[side], subsets) for side in wanted.sides]
    if criteria.min_lift:
        above, below = [sql("rules.count"), sql("baskets")], [sql("antecedent_count"), sql("consequent.count")]
        tests.append(at_least(above, below, criteria.min_lift))
    return all_of(tests)
