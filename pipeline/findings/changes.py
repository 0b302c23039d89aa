"""`compare`: each rule that either side found, counted in the stored baskets of both, and tested.

Side 0 is this analysis, and side 1 is any that `--against` names. A sample is one `--by` group of one side, or all of a
side that has no groups. Each sample of side 0 is set against the same group of side 1 or, with no other side, against
all the other groups.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import LiteralString, NamedTuple

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings.evidence import ERROR_RATE
from pipeline.findings.schema import CHANGES
from pipeline.mining.output import fisher_test
from pipeline.mining.schema import group_columns
from pipeline.mining.totals import BASKETS_IN_BITS, total_itemsets
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.statements import Hint, Sql, aliased, leading, load, name, sql, stacked
from pipeline.text import counted, listed, suggestion
from pipeline.values import as_key


class _Side(NamedTuple):
    """One of the analyses that are compared."""

    tables: Catalog
    # Its `--by` columns, with their types.
    groups: dict[str, str]

    @property
    def group_text(self) -> Sql:
        """An expression for a row's group as text, since store 7 may be a number in one source and text in another."""
        return sql(
            "CAST([$parts] AS VARCHAR[])", parts=[as_key(name(each), kind) for each, kind in self.groups.items()]
        )


def compare(workspace: Workspace, analysis: str, against: str | None, max_changes: int) -> Outcome:
    """Compare two analyses, or the groups of one, and stage `changes`."""
    engine = workspace.engine
    with workspace.reading(analysis) as stored, workspace.progress.step("baskets"):
        sides = _open_sides(engine, stored, against)
        items = _from_each(sides, "items", "item_id, item, count")
        baskets = _from_each(sides, "transactions", "$group_text AS group_text, item_ids")
        samples = _find_samples(engine, sides[0], baskets)
        if against:
            _check_overlap(engine, sides, items, samples)
        mined = _from_each(sides, "rules", "$group_text AS group_text, antecedent, consequent, rule, count, confidence")
        query = (
            "SELECT sample_id, antecedent, consequent, rule, count, confidence\n"
            "FROM ($rules) JOIN $samples USING (side, group_text)"
        )
        mined = engine.create("mined_rules", sql(query, rules=mined, samples=samples))
        shared_ids = engine.create("shared_ids", load("findings/changes/shared_ids", items=items, mined_rules=mined))
        query = load("findings/changes/compared_rules", mined_rules=mined, shared_ids=shared_ids)
        rules = engine.create("compared_rules", query)
        _check_size(engine, sides, rules, samples, max_changes)
        itemsets = sql("SELECT DISTINCT unnest([left_ids, item_ids]) AS item_ids FROM $rules", rules=rules)
        tables: dict[str, Sql] = {"samples": samples, "items": items, "shared_ids": shared_ids, "itemsets": itemsets}
        query = load("findings/changes/baskets", baskets=baskets, **tables).hinted(Hint.JOINS_AS_WRITTEN)
        in_bits = engine.spread(engine.create("compared_baskets", query))
        counts = total_itemsets(engine, "sample_counts", in_bits, itemsets, [BASKETS_IN_BITS], "sample_id")
    with workspace.progress.step("compare") as step:
        tables = {"rules": rules, "samples": samples}
        query = load(
            "findings/changes/both_sides", has_two_sides=bool(against), counts=counts, mined_rules=mined, **tables
        )
        both_sides = engine.create("both_sides", query)
        remarks = _check_testable(engine, both_sides)
        by = CHANGES.beside(list(sides[0].groups))
        query = load(
            "findings/changes/changes",
            both_sides=both_sides,
            tested_as_observed=fisher_test(sql("observed")),
            tested_at_threshold=fisher_test(sql("at_threshold")),
            groups=leading(aliased(name(f"group_{at}"), each) for at, each in enumerate(by)),
            false_discovery_rate=ERROR_RATE,
            **tables,
        )
        step.detail = counted(workspace.stage(analysis, CHANGES, query), "row")
    (total,) = engine.row(sql("SELECT sum(baskets) FROM $samples", samples=samples))
    return Outcome(int(total), remarks=remarks)


def _open_sides(engine: DuckDB, stored: Catalog, against: str | None) -> list[_Side]:
    """Find this analysis and any other, and refuse them unless their groups allow a comparison."""
    if not against:
        side = _open_side(engine, stored)
        if not side.groups:
            raise InputError(
                f"The analysis {stored.schema!r} has no groups. Name another with --against, or mine it --by."
            )
        return [side]
    if against.lower() not in map(str.lower, stored.analyses):
        raise InputError(
            f"--against: the database has no analysis {against!r}.{suggestion(against, stored.analyses)} "
            f"Its analyses are: {listed(stored.analyses) or 'none'}."
        )
    sides = [_open_side(engine, stored), _open_side(engine, replace(stored, schema=against, replaced=set()))]
    if [*map(str.lower, sides[0].groups)] != [*map(str.lower, sides[1].groups)]:
        ours, theirs = (f"--by {listed(side.groups)}" if side.groups else "no --by" for side in sides)
        raise InputError(f"One analysis has {ours} and the other {theirs}. Mine both with the same.")
    return sides


def _open_side(engine: DuckDB, stored: Catalog) -> _Side:
    types = engine.columns(sql("FROM $rules", rules=stored.require("rules", "rules")))
    if not stored.has("transactions"):
        raise InputError(f"The baskets of {stored.schema!r} stayed on Spark. Mine it without --engine spark.")
    return _Side(stored, {each: types[each] for each in group_columns(types)})


def _from_each(sides: Sequence[_Side], table: str, columns: LiteralString) -> Sql:
    """A query for some columns of that table in every side, with the number of the `side`."""
    return stacked(
        sql(
            "SELECT $number AS side, $columns FROM $table",
            number=number,
            columns=sql(columns, group_text=side.group_text),
            table=side.tables[table],
        )
        for number, side in enumerate(sides)
    )


def _find_samples(engine: DuckDB, ours: _Side, baskets: Sql) -> WorkingTable:
    """Create (sample_id, side, group_text, baskets), with the group's own columns as this analysis has them."""
    own_groups = sql(
        "SELECT DISTINCT $columns $group_text AS group_text FROM $transactions",
        columns=leading(aliased(name(each), f"group_{at}") for at, each in enumerate(ours.groups)),
        group_text=ours.group_text,
        transactions=ours.tables["transactions"],
    )
    return engine.create("samples", load("findings/changes/samples", baskets=baskets, own_groups=own_groups))


def _check_overlap(engine: DuckDB, sides: Sequence[_Side], items: Sql, samples: WorkingTable) -> None:
    """Refuse two analyses with no item or no group in common, since no rule could be seen to differ."""
    item_keys = sql("SELECT side, item AS shown, item AS key FROM ($items)", items=items)
    group_keys = sql(
        "SELECT side, array_to_string(group_text, ', ') AS shown, group_text AS key FROM $all", all=samples
    )
    query = (
        "SELECT count(*) FILTER (sides = 2), min(shown) FILTER (side = 0), min(shown) FILTER (side = 1)\n"
        "FROM (SELECT side, shown, count(DISTINCT side) OVER (PARTITION BY key) AS sides FROM ($keys))"
    )
    for noun, keys, option in (("item", item_keys, "--item"), ("group", group_keys, "--by")):
        shared, ours, theirs = engine.row(sql(query, keys=keys))
        if not shared:
            raise InputError(
                f"The analyses have no {noun} in common: {sides[0].tables.schema!r} has such as {ours!r}, and "
                f"{sides[1].tables.schema!r} such as {theirs!r}. Mine both with {option} values that are written alike."
            )


def _check_size(
    engine: DuckDB, sides: Sequence[_Side], rules: WorkingTable, samples: WorkingTable, max_changes: int
) -> None:
    """Refuse a lone group, which has nothing to be set against, and a comparison of too many rows."""
    (groups,) = engine.row(sql("SELECT count(*) FROM $samples WHERE side = 0", samples=samples))
    if len(sides) < 2 and groups < 2:
        analysis = sides[0].tables.schema
        raise InputError(f"The analysis {analysis!r} has only one group. Name another analysis with --against.")
    if rules.rows * groups > max_changes:
        raise InputError(
            f"{counted(rules.rows, 'rule')} in {counted(groups, 'group')} is more than --max-changes, {max_changes:,}. "
            "Raise that, or mine with a higher --min-count or a lower --max-length."
        )


def _check_testable(engine: DuckDB, both_sides: WorkingTable) -> list[str]:
    """Return a remark on the rules whose antecedent one side never sold. Refuse if that is every rule."""
    query = "SELECT count(*), count(*) FILTER (antecedent_count * other_antecedent_count = 0) FROM $both WHERE side = 0"
    rows, untested = engine.row(sql(query, both=both_sides))
    if not rows:
        return ["No rule was found on either side, so nothing was tested. Mine with lower thresholds."]
    if untested == rows:
        raise InputError(
            "No rule's antecedent is sold on both sides, so nothing can be compared. Compare periods or groups "
            "that sell the same items."
        )
    if untested:
        return [f"{counted(untested, 'comparison')} had no test, as one side never sold the antecedent."]
    return []
