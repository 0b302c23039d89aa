"""The steps that every comparison takes, in order: from its sides to `changes`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings.changes import customers
from pipeline.findings.changes.expected import expected_counts
from pipeline.findings.changes.schema import CHANGES, COMPARED_ITEMS, COMPARISON
from pipeline.findings.changes.sides import Side
from pipeline.findings.evidence import ERROR_RATE
from pipeline.mining import output
from pipeline.results.workspace import Workspace
from pipeline.sales import fees
from pipeline.statements import Hint, Sql, aliased, as_table, leading, load, name, sql, stacked
from pipeline.text import counted

# Expected counts are a little out, and enough baskets would prove that much of anything. So a link must have changed
# by more than this factor.
_LEAST_CHANGE = 1.05
# Below this p-value a link may have changed, though that is not proved, and so no item is given as the cause.
_SUSPECT_LINK = 0.001


@dataclass(frozen=True)
class Tested:
    """What a comparison has to say besides its tables."""

    baskets: int
    # The rows of `changes`, and those of them whose antecedent one side never sold.
    rows: int
    untested: int
    remarks: Sequence[str]


def stack(queries: Iterable[Sql]) -> Sql:
    """One query for the same rows of every side, with the number of the `side`."""
    return stacked(sql("SELECT $side AS side, * FROM ($rows)", side=at, rows=each) for at, each in enumerate(queries))


def stage(
    workspace: Workspace,
    analysis: str,
    sides: Sequence[Side],
    max_changes: int,
    against: str | None,
    based_on: str,
    min_count: int | None = None,
) -> Tested:
    """Count and test each rule that any side has, and stage the tables of every comparison.

    The last three arguments are only recorded, as `COMPARISON` says.
    """
    engine = workspace.engine
    with workspace.progress.step("rules") as step:
        samples = _find_samples(engine, sides)
        query = "SELECT sample_id, comparison, rules.* FROM ($rules) AS rules JOIN $samples USING (side, group_text)"
        mined = engine.create("mined_rules", sql(query, rules=stack(each.rules for each in sides), samples=samples))
        own_items = engine.create("own_items", stack(each.items for each in sides))
        items = engine.create("shared_items", load("findings/changes/shared_items", items=own_items, rules=mined))
        rules, itemsets = _number_rules(engine, mined, items)
        _check_size(engine, sides, rules, samples, max_changes)
        query = load("findings/changes/rule_samples", mined_rules=mined, rules=rules, samples=samples)
        rule_samples = engine.create("rule_samples", query)
        step.detail = counted(rules.rows, "rule")
    with workspace.progress.step("counts"):
        baskets = _renumber_baskets(engine, sides, samples, own_items, items)
        counts = customers.count_rules(engine, baskets, samples, itemsets, rules)
    with workspace.progress.step("chance"):
        attributes = {each for side in sides for each in side.attributes}
        expected = expected_counts(engine, baskets, attributes, itemsets, rule_samples, counts.totals)
    with workspace.progress.step("compare") as step:
        query = load("findings/changes/both_sides", rules=rule_samples, counts=counts.totals, expected=expected)
        both_sides = customers.add_design_effects(engine, engine.create("both_sides", query), counts, samples)
        rows = workspace.stage(analysis, CHANGES, _test(engine, both_sides, rules, samples, sides[0].by))
        step.detail = counted(rows, "row")
    workspace.stage(analysis, COMPARED_ITEMS, sql("SELECT item, label, count FROM $items", items=items))
    facts = as_table([(against, based_on, min_count)], against="VARCHAR", based_on="VARCHAR", min_count="BIGINT")
    workspace.stage(analysis, COMPARISON, facts)
    query = "SELECT count(*) FROM $both WHERE side = 0 AND least(antecedent_count, other_antecedent_count) = 0"
    (untested,) = engine.row(sql(query, both=both_sides))
    (total,) = engine.row(sql("SELECT sum(baskets) FROM $samples", samples=samples))
    return Tested(int(total), rows, untested, [*counts.remarks, *fees.remarks(engine, items)])


def _find_samples(engine: DuckDB, sides: Sequence[Side]) -> WorkingTable:
    """Create (sample_id, comparison, side, group_text, baskets), with the group's own columns as side 0 has them."""
    own_groups = sql(
        "SELECT DISTINCT $columns group_text FROM ($baskets)",
        columns=leading(map(name, output.stored_groups(sides[0].by))),
        baskets=sides[0].baskets,
    )
    baskets = stack(sql("SELECT group_text FROM ($baskets)", baskets=each.baskets) for each in sides)
    query = load("findings/changes/samples", baskets=baskets, own_groups=own_groups, has_two_sides=len(sides) > 1)
    return engine.create("samples", query)


def _number_rules(engine: DuckDB, mined: WorkingTable, items: WorkingTable) -> tuple[WorkingTable, WorkingTable]:
    """Create the rules, with `whole_id`, `left_id` and `right_id`, and the (itemset_id, item_ids) that those name."""
    captions = output.sort_items(engine, items, items)
    query = load("findings/changes/compared_rules", mined_rules=mined, items=items, captions=captions)
    listed = engine.create("listed_rules", query)
    itemsets = engine.create("compared_itemsets", load("findings/changes/itemsets", rules=listed, items=items))
    rules = engine.create("compared_rules", load("findings/changes/numbered_rules", rules=listed, itemsets=itemsets))
    engine.drop(listed)
    return rules, itemsets


def _check_size(
    engine: DuckDB, sides: Sequence[Side], rules: WorkingTable, samples: WorkingTable, max_changes: int
) -> None:
    """Refuse a lone group, which has nothing to be set against, and a comparison of too many rows."""
    (groups,) = engine.row(sql("SELECT count(*) FROM $samples WHERE side = 0", samples=samples))
    if len(sides) < 2 and groups < 2:
        raise InputError(f"The analysis {sides[0].name!r} has only one group. Name another analysis with --against.")
    if rules.rows * groups > max_changes:
        raise InputError(
            f"{counted(rules.rows, 'rule')} in {counted(groups, 'group')} is more than --max-changes, {max_changes:,}. "
            "Raise that, or look for fewer rules, with a higher --min-count or a lower --max-length."
        )


def _renumber_baskets(
    engine: DuckDB, sides: Sequence[Side], samples: WorkingTable, own_items: WorkingTable, items: WorkingTable
) -> WorkingTable:
    """Create (sample_id, customer, day, store, size, item_ids), with the shared ids of the items that rules have."""
    tables = {"samples": samples, "own_items": own_items, "items": items}
    queries = (
        load("findings/changes/baskets", side=at, baskets=each.baskets, **tables) for at, each in enumerate(sides)
    )
    query = stacked(sql("FROM (\n$baskets\n)", baskets=each) for each in queries)
    return engine.create("compared_baskets", query.hinted(Hint.JOINS_AS_WRITTEN, Hint.ROWS_IN_ANY_ORDER))


def _test(
    engine: DuckDB, both_sides: WorkingTable, rules: WorkingTable, samples: WorkingTable, by: Sequence[str]
) -> Sql:
    """Test the confidences and the links, and give the query for `changes`."""
    query = load(
        "findings/changes/confidence_tests",
        both_sides=both_sides,
        tested_as_observed=output.fisher_test(sql("observed_here")),
        tested_at_threshold=output.fisher_test(sql("at_threshold")),
    )
    confidences = engine.create("confidence_tests", query)
    query = load("findings/changes/link_tests", both_sides=both_sides, least_change=_LEAST_CHANGE)
    groups = zip(output.stored_groups(by), CHANGES.beside(by), strict=True)
    return load(
        "findings/changes/changes",
        both_sides=both_sides,
        confidence_tests=confidences,
        link_tests=engine.create("link_tests", query),
        rules=rules,
        samples=samples,
        groups=leading(aliased(name("samples", each), to) for each, to in groups),
        suspect_link=_SUSPECT_LINK,
        false_discovery_rate=ERROR_RATE,
    )
