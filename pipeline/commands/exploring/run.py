"""Runs the steps of `explore` in one workspace, as a job does, and gives the screen that sums them up."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pipeline.commands import COMMANDS
from pipeline.commands.completing import complete_options
from pipeline.commands.explore import ExploreOptions
from pipeline.commands.exploring import job_file
from pipeline.commands.exploring.plan import PlannedStep, plan
from pipeline.commands.load import LoadOptions
from pipeline.commands.running import run_command
from pipeline.errors import InputError
from pipeline.options.common import INCIDENTAL, Options, typed_db
from pipeline.options.fields import as_command
from pipeline.progress import Step
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.data.overview import read_briefs
from pipeline.reporting.data.trading import Trading, read_trading
from pipeline.reporting.terminal.overview import screen
from pipeline.reporting.wording import join_words
from pipeline.results import history
from pipeline.results.database import key_of
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales.loaded.description import read_description
from pipeline.sales.loaded.repeating import source_location
from pipeline.text import counted


def explore(workspace: Workspace, options: ExploreOptions) -> Outcome:
    job_draft = None
    if options.job:
        job_file.check(options)
        job_draft = workspace.output(options.job)
    with workspace.reading(options.name) as catalog:
        previous = read_description(workspace.engine, catalog)
    with _showing(workspace, "load") as shown:
        given = {field.name: getattr(options, field.name) for field in dataclasses.fields(LoadOptions)}
        loaded = run_command(workspace, dataclasses.replace(LoadOptions(**given), quiet=True)).outcome
        trading = _read_trading(workspace, options.name)
        shown.detail = f"{counted(trading.sales.lines, 'line')}, {loaded.rows_reused:,} reused"
    is_another_shop = bool(previous and source_location(previous.options) != source_location(trading.sales.options))
    steps = [_run_step(workspace, options, each, trading, is_another_shop=is_another_shop) for each in plan(trading)]
    done = [each for each in steps if not each.obstacle]
    with _showing(workspace, "report"):
        run_command(workspace, _options_of(PlannedStep("report", {"output": options.output}), options))
    if job_draft:
        job_draft.write_text(job_file.text(options, trading.sales, done), encoding="utf-8")
    with workspace.reading(options.name) as catalog:
        briefs = read_briefs(StoredAnalysis(workspace.engine, catalog), trading)
    commands = {each.command: _typed(each, options) for each in done}
    briefs = [each for each in briefs if each.command in commands]
    lines = screen(trading, [*loaded.found[1:], *_unused_lines(loaded)], briefs, commands, _left_out(steps))
    written = [str(each) for each in (options.output, options.job) if each]
    return Outcome(remarks=[*lines, f"Wrote {join_words(written)}."])


def _run_step(
    workspace: Workspace, options: ExploreOptions, step: PlannedStep, trading: Trading, *, is_another_shop: bool
) -> PlannedStep:
    """Run an analysis unless its results are current. If it refuses these sales, give the step with that obstacle."""
    staged = dict(workspace.staged)
    if not step.obstacle:
        # Segments carry over from night to night, but not from other sales.
        afresh = {"afresh": True} if step.command == "segment" and is_another_shop else {}
        wanted = _options_of(PlannedStep(step.command, step.options | afresh), options)
        with _showing(workspace, step.command) as shown:
            try:
                if _is_current(workspace, wanted, trading):
                    shown.detail = "reused"
                else:
                    run_command(workspace, wanted)
            except InputError as error:
                workspace.unstage(since=staged)
                shown.detail, step = "left out", dataclasses.replace(step, obstacle=error.args[0])
    if step.obstacle and is_another_shop:  # What is stored would pass for a finding about these sales.
        workspace.mark_stale(options.name, [each.name for each in COMMANDS[step.command].writes], since=staged)
    return step


def _is_current(workspace: Workspace, wanted: Options, trading: Trading) -> bool:
    """Whether the stored tables are what this call would give: from the same sales, with the same options."""
    last = workspace.last_run(wanted.name, wanted.command)
    if not last or (last.load_id or 0) < trading.sales.changed_by:
        return False
    asked, ran = json.loads(history.as_json(complete_options(workspace, wanted).options)), json.loads(last.parameters)
    if any(ran.get(key) != value for key, value in asked.items() if key not in (*INCIDENTAL, "afresh")):
        return False
    versions, tables = workspace.versions(), [each.name for each in COMMANDS[wanted.command].writes]
    with workspace.reading(wanted.name) as catalog:
        stored = list(filter(catalog.has, tables))
    is_its_own = (versions[key_of(wanted.name, each)].command == wanted.command for each in stored)
    return tables[0] in stored and all(is_its_own)


@contextmanager
def _showing(workspace: Workspace, title: str) -> Iterator[Step]:
    """Show a whole command as one step of the progress."""
    with workspace.progress.step(title) as step, workspace.progress.hushed():
        yield step


def _read_trading(workspace: Workspace, name: str) -> Trading:
    with workspace.reading(name) as catalog:
        trading = read_trading(StoredAnalysis(workspace.engine, catalog))
    assert trading
    return trading


def _options_of(step: PlannedStep, options: ExploreOptions) -> Options:
    wanted: Options = COMMANDS[step.command].options(**options.common_options | step.options | {"quiet": True})
    return wanted


def _typed(step: PlannedStep, options: ExploreOptions) -> str:
    return as_command(COMMANDS[step.command].options(db=typed_db(options), name=options.name, **step.options))


def _unused_lines(loaded: Outcome) -> list[str]:
    counts = {"no basket, and so in the takings alone": loaded.rows_skipped, "no item": loaded.rows_without_item}
    return [f"Lines with {what}: {count:,}." for what, count in counts.items() if count]


def _left_out(steps: Sequence[PlannedStep]) -> list[str]:
    """Say which analyses did not run, and why. Those with the same reason share a sentence."""
    by_reason: dict[str, list[str]] = {}
    for each in (each for each in steps if each.obstacle):
        by_reason.setdefault(str(each.obstacle), []).append(each.command)
    return [f"Left out {join_words(commands)}: {reason}" for reason, commands in by_reason.items()]
