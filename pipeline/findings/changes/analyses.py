"""Plain `compare`: chooses the stored results that are to be its sides, and refuses those that do not go together."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings.changes import comparison, sides
from pipeline.findings.changes.sides import Side
from pipeline.findings.schema import PAIRS
from pipeline.mining.schema import PAIR_BASKETS, RULES, TRANSACTIONS
from pipeline.results.catalog import Catalog
from pipeline.results.database import key_of
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.statements import sql
from pipeline.text import counted, listed, suggestion

# For each command: the table that shows that it has run, that of its baskets, and how to make a side of those.
_SOURCES = {
    "rules": (RULES.name, TRANSACTIONS.name, sides.from_rules),
    "affinities": (PAIRS.name, PAIR_BASKETS.view.name, sides.from_affinities),
}


@dataclass(frozen=True)
class MinedAnalysis:
    """An analysis, in this run's workspace or in that of a Python result."""

    workspace: Workspace
    name: str
    # rules or affinities. None leaves the choice open.
    command: str | None


def compare(ours: MinedAnalysis, theirs: MinedAnalysis | None, included: Sequence[str], max_changes: int) -> Outcome:
    """Compare two analyses, or the groups of one, and stage `changes`."""
    workspace, engine = ours.workspace, ours.workspace.engine
    brought = _bring(theirs, engine, included) if theirs and theirs.workspace is not workspace else None
    with workspace.reading(ours.name) as stored:
        choices = _open_sides(ours, stored, included)
        if not theirs:
            chosen = [_with_groups(choices)]
        else:
            chosen = _of_one_kind(choices, brought or _open_sides(theirs, _other(stored, theirs.name), included))
            _check_alike(engine, [side for _, side in chosen])
        compared = [side for _, side in chosen]
        against = None
        if theirs:
            against = "the other result" if theirs.name.lower() == ours.name.lower() else theirs.name
        result = comparison.stage(workspace, ours.name, compared, max_changes, against, based_on=chosen[0][0])
    remarks = _remarks_on_tests(result)
    for (command, side), analysis in zip(chosen, (ours, theirs), strict=False):
        if analysis and "customer" not in side.attributes and _had_customers(analysis, command):
            remarks.append(
                f"The baskets of {side.name!r} were stored by an older release, without their customers, so one "
                f"customer's habit can pass for a change. Run `basketry {command}` on them again."
            )
    if len(choices) > 1 and not ours.command:
        remarks.append(f"This compares the results of `{chosen[0][0]}`. To choose, give --using.")
    return Outcome(result.baskets, remarks=[*result.remarks, *remarks])


def _other(stored: Catalog, against: str) -> Catalog:
    if against.lower() not in map(str.lower, stored.analyses):
        raise InputError(
            f"--against: the database has no analysis {against!r}.{suggestion(against, stored.analyses)} "
            f"Its analyses are: {listed(stored.analyses) or 'none'}."
        )
    return replace(stored, schema=against, replaced=set())


def _bring(analysis: MinedAnalysis, engine: DuckDB, included: Sequence[str]) -> dict[str, Side]:
    """Copy the side of a Python result, which has an engine of its own, into this one."""
    with analysis.workspace.reading(analysis.name) as stored:
        command, side = next(iter(_open_sides(analysis, stored, included).items()))
        return {command: sides.copy(side, analysis.workspace.engine, engine)}


def _open_sides(analysis: MinedAnalysis, stored: Catalog, included: Sequence[str]) -> dict[str, Side]:
    """Give the side of each command whose baskets the analysis has, from the one that ran last."""
    wanted = [analysis.command] if analysis.command else list(_SOURCES)
    if not (commands := [each for each in wanted if stored.has(_SOURCES[each][0])]):
        stored.require(_SOURCES[wanted[0]][0], "` or `basketry ".join(wanted))
    if not (usable := [each for each in commands if stored.has(_SOURCES[each][1])]):
        if _SOURCES[commands[0]][1] in stored.replaced:
            stored.require(_SOURCES[commands[0]][1], commands[0])
        older = ", or are from an older release" if "affinities" in commands else ""
        raise InputError(
            f"The baskets of {stored.schema!r} stayed on Spark{older}. Mine it again, without --engine spark."
        )
    versions = analysis.workspace.versions()
    usable.sort(key=lambda each: versions.get(key_of(analysis.name, _SOURCES[each][0]), ()), reverse=True)
    return {each: _SOURCES[each][2](analysis.workspace.engine, stored, included) for each in usable}


def _with_groups(choices: dict[str, Side]) -> tuple[str, Side]:
    for command, side in choices.items():
        if side.by:
            return command, side
    raise InputError(
        f"The analysis {side.name!r} has no groups. Name another with --against, or mine it --by. To compare two "
        'periods of the sales, give a length such as --period "13 weeks".'
    )


def _of_one_kind(ours: dict[str, Side], theirs: dict[str, Side]) -> list[tuple[str, Side]]:
    """Choose a command that both analyses have run, if there is one, and otherwise each one's own."""
    if command := next((each for each in ours if each in theirs), None):
        return [(command, ours[command]), (command, theirs[command])]
    return [next(iter(ours.items())), next(iter(theirs.items()))]


def _check_alike(engine: DuckDB, both: Sequence[Side]) -> None:
    """Refuse two sides with different `--by` columns, or with no item or no group in common."""
    if [*map(str.lower, both[0].by)] != [*map(str.lower, both[1].by)]:
        ours, theirs = (f"--by {listed(side.by)}" if side.by else "no --by" for side in both)
        raise InputError(f"One analysis has {ours} and the other {theirs}. Mine both with the same.")
    items = sql(
        "SELECT side, item AS shown, item AS key FROM ($all)", all=comparison.stack(each.items for each in both)
    )
    groups = sql(
        "SELECT side, array_to_string(group_text, ', ') AS shown, group_text AS key FROM ($all)",
        all=comparison.stack(sql("SELECT DISTINCT group_text FROM ($baskets)", baskets=each.baskets) for each in both),
    )
    query = (
        "SELECT count(*) FILTER (sides = 2), min(shown) FILTER (side = 0), min(shown) FILTER (side = 1)\n"
        "FROM (SELECT side, shown, count(DISTINCT side) OVER (PARTITION BY key) AS sides FROM ($keys))"
    )
    for noun, keys, option in (("item", items, "--item"), ("group", groups, "--by")):
        shared, ours, theirs = engine.row(sql(query, keys=keys))
        if not shared:
            raise InputError(
                f"The analyses have no {noun} in common: {both[0].name!r} has such as {ours!r}, and "
                f"{both[1].name!r} such as {theirs!r}. Mine both with {option} values that are written alike."
            )


def _remarks_on_tests(result: comparison.Tested) -> list[str]:
    """Remark on the rules whose antecedent one side never sold. Refuse if that is every rule."""
    if not result.rows:
        return ["No rule was found on either side, so nothing was tested. Mine with lower thresholds."]
    if result.untested == result.rows:
        raise InputError(
            "No rule's antecedent is sold on both sides, so nothing can be compared. Compare periods or groups "
            "that sell the same items."
        )
    if result.untested:
        return [f"{counted(result.untested, 'comparison')} had no test, as one side never sold the antecedent."]
    return []


def _had_customers(analysis: MinedAnalysis, command: str) -> bool:
    last = analysis.workspace.last_run(analysis.name, command)
    return bool(last and json.loads(last.parameters).get("customer"))
