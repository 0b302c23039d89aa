"""Rules from frequent itemsets: each way of moving some of an itemset's items to the right of the arrow."""

from collections.abc import Sequence

from pipeline.engines import Engine
from pipeline.mining import targets
from pipeline.mining.limits import Limits
from pipeline.mining.thresholds import at_least
from pipeline.options import RulesOptions
from pipeline.statements import Sql, all_of, load, name, sql, stacked
from pipeline.text import counted


def generate(engine: Engine, options: RulesOptions, sizes: Sequence[int], limits: Limits) -> None:
    """Make `strong_rules`, as ids and counts. On the way come `frequent_itemsets`, `subsets` and `confident_rules`."""
    is_confident = at_least(["count"], ["subset_count"], options.min_confidence)
    lengths, confident = range(1, len(sizes) + 1), 0
    # The limit is on the rules that are stored. Only where every confident one is can it be checked sooner.
    is_all_kept = not (options.min_lift or options.targets or options.top)
    with engine.progress.step("rules") as step:
        levels = [sql("SELECT *, $k AS length FROM $level", k=k, level=name(f"level_{k}")) for k in lengths]
        engine.create("frequent_itemsets", stacked(levels))
        for k in lengths:
            engine.create(f"subsets_{k}", _immediate_subsets(k))
            rules = load("mining/single_consequent_rules", subsets=name(f"subsets_{k}"), k=k, is_confident=is_confident)
            confident += (engine.create if k == 1 else engine.append)("rules_1", rules)
            if is_all_kept:
                limits.check_rules(engine, confident, sizes, k, "a higher --min-confidence")
        view_all(engine, "subsets", "subsets", lengths)

        widths, found = range(1, max(2, min(options.max_consequent or len(sizes), len(sizes) - 1) + 1)), 0
        for width in widths:
            if width > 1:
                # Reaching this many ends the run with a refusal.
                cap = (
                    sql("LIMIT $most", most=min(limits.max_itemsets - found + 1, 2**31 - 1)) if is_all_kept else sql("")
                )
                values = {"is_confident": is_confident, "could_be_strong": _could_be_strong(options), "cap": cap}
                engine.create(
                    f"rules_{width}", load("mining/longer_consequent_rules", rules=name(f"rules_{width - 1}"), **values)
                )
            strong = load("mining/strong_rules", rules=name(f"rules_{width}"), is_strong=_is_strong(options))
            found += (engine.create if width == 1 else engine.append)("strong_rules", strong)
            remedy = f"--max-consequent {width - 1}" if width > 1 else "a higher --min-confidence"
            limits.check_rules(engine, found, [], len(sizes), remedy)
        view_all(engine, "confident_rules", "rules", widths)
        step.detail = counted(found, "rule")


def mark_redundant(engine: Engine, longest: int) -> None:
    """Make `redundant_rules`. A simpler rule that is as confident also meets every threshold, so it is among ours."""
    lengths = range(2, max(longest, 2) + 1)
    engine.create("best_2", load("mining/pair_confidence"))
    for k in lengths[1:]:
        smaller = {"subsets": name(f"subsets_{k}"), "best": name(f"best_{k - 1}")}
        engine.create(f"best_{k}", load("mining/best_confidence", k=k, **smaller))
    view_all(engine, "best", "best", lengths)
    engine.create("redundant_rules", load("mining/redundant_rules"))
    engine.drop("best", *(f"best_{k}" for k in lengths))


def view_all(engine: Engine, view: str, family: str, numbers: range) -> None:
    """Give one name to the rows of `family_1`, `family_2` and so on."""
    engine.view(view, stacked(sql("SELECT * FROM $table", table=name(f"{family}_{each}")) for each in numbers))


def _immediate_subsets(k: int) -> Sql:
    if k == 1:
        return load("mining/item_subsets")
    level, smaller, subsets = name(f"level_{k}"), name(f"level_{k - 1}"), name(f"subsets_{k - 1}")
    return load("mining/subsets", level=level, smaller=smaller, subsets=subsets)


def _could_be_strong(options: RulesOptions) -> Sql:
    """No rule has more lift than all the baskets over those of its itemset, however its items are split."""
    if not options.min_lift:
        return sql("true")
    return at_least(["(SELECT max(baskets) FROM items)", "1"], ["rules.count"], options.min_lift)


def _is_strong(options: RulesOptions) -> Sql:
    tests = [targets.holds(side, name(f"{side}_id")) for side in options.targets]
    if options.min_lift:
        tests.append(at_least(["rules.count", "baskets"], ["antecedent_count", "consequent.count"], options.min_lift))
    return all_of(tests)
