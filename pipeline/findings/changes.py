"""`compare`: each rule that either side found, counted in the stored baskets of both, and tested."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings.evidence import RISK
from pipeline.findings.schema import CHANGES
from pipeline.mining import totals
from pipeline.mining.schema import group_columns
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.statements import Hint, Sql, aliased, leading, load, name, sql, stacked
from pipeline.text import counted, listed, suggestion
from pipeline.values import as_key


def compare(workspace: Workspace, analysis: str, against: str | None, most: int) -> Outcome:
    """A unit is a group of one analysis. Each unit of this analysis is set against its like, or against the rest."""
    engine = workspace.engine
    with workspace.reading(analysis) as stored, workspace.progress.step("baskets"):
        sides = [stored, *([_other(stored, against)] if against else [])]
        groups = _groups(engine, sides)

        def of_each(statement: str) -> Sql:
            return stacked(
                sql("SELECT $at AS side, * FROM ($rows)", at=at, rows=_of_side(statement, side, groups[at]))
                for at, side in enumerate(sides)
            )

        kept = leading(aliased(name(each), f"group_{at}") for at, each in enumerate(groups[0]))
        own = _of_side("own_groups", stored, groups[0], columns=kept)
        units = engine.create("units", load("findings/changes/units", baskets=of_each("side_baskets"), own=own))
        found = engine.create(
            "found_rules", load("findings/changes/found_rules", rules=of_each("side_rules"), units=units)
        )
        tables = {"items": of_each("side_items"), "baskets": of_each("side_baskets"), "units": units}
        _check_shared(engine, tables["items"], units, sides)
        names = engine.create("item_names", load("findings/changes/item_names", found=found, **tables))
        rules = engine.create("compared_rules", load("findings/changes/compared_rules", found=found, names=names))
        _check_size(engine, rules, units, sides, most)
        lines = engine.view(
            "compared_lines", load("findings/changes/lines", names=names, **tables).hinted(Hint.JOINS_AS_WRITTEN)
        )
        counts = _counted(engine, rules, lines)
    with workspace.progress.step("compare") as step:
        tables = {"rules": rules, "units": units, "counts": counts, "found": found}
        both = engine.create("both_sides", load("findings/changes/both_sides", is_against=bool(against), **tables))
        remarks = _untested(engine, both)
        step.detail = counted(workspace.stage(analysis, CHANGES, _tested(both, rules, units, list(groups[0]))), "row")
    (baskets,) = engine.row(sql("SELECT sum(baskets) FROM $units", units=units))
    return Outcome(int(baskets), remarks=remarks)


def _other(stored: Catalog, against: str) -> Catalog:
    if against.lower() not in map(str.lower, stored.analyses):
        raise InputError(
            f"--against: the database has no analysis {against!r}.{suggestion(against, stored.analyses)} "
            f"Its analyses are: {listed(stored.analyses) or 'none'}."
        )
    return replace(stored, schema=against, replaced=set())


def _groups(engine: DuckDB, sides: Sequence[Catalog]) -> list[dict[str, str]]:
    """Each side's group columns, with their types."""
    found = []
    for side in sides:
        types = engine.columns(sql("FROM $rules", rules=side.require("rules", "rules")))
        found.append({each: types[each] for each in group_columns(types)})
        if not side.has("transactions"):
            raise InputError(f"The baskets of {side.schema!r} stayed on Spark. Mine it without --engine spark.")
    if len(sides) == 1 and not found[0]:
        raise InputError(
            f"The analysis {sides[0].schema!r} has no groups. Name another with --against, or mine it --by."
        )
    if len(sides) == 2 and [*map(str.lower, found[0])] != [*map(str.lower, found[1])]:
        ours, theirs = (f"--by {listed(each)}" if each else "no --by" for each in found)
        raise InputError(f"One analysis has {ours} and the other {theirs}. Mine both with the same.")
    return found


def _check_shared(engine: DuckDB, items: Sql, units: WorkingTable, sides: Sequence[Catalog]) -> None:
    """With nothing in common no rule could be seen to differ, however unlike two analyses are."""
    if len(sides) < 2:
        return
    groups = sql("SELECT side, array_to_string(group_text, ', ') AS shown, group_text AS key FROM $units", units=units)
    named = sql("SELECT side, item AS shown, item AS key FROM ($items)", items=items)
    for noun, rows, options in (("item", named, "--item"), ("group", groups, "--by")):
        shared, ours, theirs = engine.row(load("findings/changes/in_common", rows=rows))
        if not shared:
            raise InputError(
                f"The analyses have no {noun} in common: {sides[0].schema!r} has such as {ours!r}, and "
                f"{sides[1].schema!r} such as {theirs!r}. Mine both with {options} values that are written alike."
            )


def _check_size(engine: DuckDB, rules: WorkingTable, units: WorkingTable, sides: Sequence[Catalog], most: int) -> None:
    (ours,) = engine.row(sql("SELECT count(*) FROM $units WHERE side = 0", units=units))
    if len(sides) < 2 and ours < 2:
        raise InputError(f"The analysis {sides[0].schema!r} has only one group. Name another analysis with --against.")
    if rules.rows * ours > most:
        raise InputError(
            f"{counted(rules.rows, 'rule')} in {counted(ours, 'group')} is more than --max-changes, {most:,}. "
            "Raise that, or mine with a higher --min-count or a lower --max-length."
        )


def _untested(engine: DuckDB, both: WorkingTable) -> list[str]:
    """A remark on the rules that have a confidence on one side only."""
    query = "SELECT count(*), count(*) FILTER (antecedent_count * other_antecedent_count = 0) FROM $both WHERE side = 0"
    rows, untested = engine.row(sql(query, both=both))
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


def _of_side(statement: str, side: Catalog, groups: dict[str, str], **values: Sql) -> Sql:
    """Groups are matched as text, since store 7 may be a number in one source and text in another."""
    text = sql("CAST([$parts] AS VARCHAR[])", parts=[as_key(name(each), kind) for each, kind in groups.items()])
    tables = {each: side[each] for each in ("rules", "items", "transactions")}
    return load(f"findings/changes/{statement}", group_text=text, **tables, **values)


def _counted(engine: DuckDB, rules: WorkingTable, lines: WorkingTable) -> WorkingTable:
    """(item_ids, unit, baskets), for each rule's antecedent and for all its items."""
    itemsets = sql("SELECT DISTINCT unnest([left_ids, item_ids]) AS item_ids FROM $rules", rules=rules)
    return totals.of_itemsets(engine, "unit_counts", lines, itemsets, totals.Measures(baskets=True, unit="unit"))


def _tested(both: WorkingTable, rules: WorkingTable, units: WorkingTable, by: Sequence[str]) -> Sql:
    return load(
        "findings/changes/changes",
        both_sides=both,
        rules=rules,
        units=units,
        gaps=load("mining/output/fisher", counted=sql("observed")),
        entries=load("mining/output/fisher", counted=sql("at_threshold")),
        groups=leading(aliased(name(f"group_{at}"), each) for at, each in enumerate(CHANGES.beside(by))),
        risk=RISK,
    )
