"""Runs one command in a workspace: completes its options, does its work, and records the run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from pipeline import store
from pipeline.commands import COMMANDS, tables_written
from pipeline.commands.completing import complete_options
from pipeline.errors import AmbiguousError, InputError
from pipeline.options.common import Options, SourceOptions, typed_db
from pipeline.options.fields import as_command, byte_count
from pipeline.options.sales import DatedOptions
from pipeline.results import fingerprints
from pipeline.results.runs import LastRun, Outcome, Run
from pipeline.results.workspace import Workspace
from pipeline.sources.source import parse_source, source_of


def run_command(workspace: Workspace, options: Options, *, is_retry: bool = False) -> Run:
    """Do one command's work, and stage its tables and its row of the history.

    `is_retry` waives `--require-new`, for a job whose last run took in this same data and then failed to export.
    """
    started_at, clock, staged_before = datetime.now(UTC), time.perf_counter(), dict(workspace.staged)
    command = COMMANDS[options.command]
    with _offering_readings(options):
        if command.runs:
            if is_retry and isinstance(options, DatedOptions):
                options = replace(options, require_new=False)
            outcome = command.work(workspace, options)
            return Run(options, outcome, started_at, time.perf_counter() - clock, workspace.engine.timezone, [])
        options, load_id, found = complete_options(workspace, options)
    configure(workspace, options)
    try:
        if isinstance(options, DatedOptions) and options.require_new:
            last = None if is_retry else workspace.last_run(options.name, options.command)
            outcome = _work_on_new_data(workspace, options, last, started_at)
        else:
            outcome = command.work(workspace, options)
    except InputError as error:
        error.commands += found[:1]  # The message may be about an option that the user did not give.
        raise
    outcome = replace(outcome, found=found)
    workspace.mark_stale(options.name, [table.name for table in command.outdates], since=staged_before)
    workspace.engine.clear()
    paths = parse_source(options.source).paths if isinstance(options, SourceOptions) else ()
    seconds, zone = time.perf_counter() - clock, workspace.engine.timezone if tables_written(options) else ""
    run = Run(options, outcome, started_at, seconds, zone, list(map(store.absolute, paths)), load_id)
    if tables_written(options):
        workspace.stage_run(run)
    return run


def configure(workspace: Workspace, options: Options) -> None:
    """Apply the options of every command: the limits, the time zone, and how much to print."""
    workspace.engine.limit(byte_count(options.memory_limit) if options.memory_limit else None, options.threads)
    workspace.engine.use_timezone(options.timezone)
    workspace.progress.quiet, workspace.progress.show_sql = options.quiet, options.show_sql


def _work_on_new_data(
    workspace: Workspace, options: DatedOptions, last: LastRun | None, started_at: datetime
) -> Outcome:
    """Do a command's work under `--require-new`, and fail unless the source has moved on since the `last` run.

    The sign of that is a later date. Without `--date`, it is new bytes in the files, if the last run noted their
    digests, and otherwise the files' times.
    """
    from pipeline.sources.checks import freshness

    work = COMMANDS[options.command].work
    if options.date:
        outcome = work(workspace, options)
        if last:
            freshness.check_days(outcome.last_day, last)
        return outcome
    source, step = source_of(options), f"{options.name.lower()} {options.command}"
    noted = fingerprints.read(workspace, fingerprints.DELIVERIES, step) or {"started_at": None, "contents": {}}
    contents = freshness.contents(source, noted["contents"])
    is_last_run_noted = last and noted["started_at"] == last.started_at.isoformat()
    if last and is_last_run_noted:
        freshness.check_contents(contents, noted["contents"], last)
    outcome = work(workspace, options)
    if last and not is_last_run_noted:
        freshness.check_times(source, outcome.rows_read, last)
    fingerprint = {"started_at": started_at.replace(tzinfo=None).isoformat(), "contents": contents}
    fingerprints.stage(workspace, fingerprints.DELIVERIES, step, fingerprint)
    return outcome


@contextmanager
def _offering_readings(options: Options) -> Iterator[None]:
    """Give an ambiguous source's error the command for each way of reading it."""
    try:
        yield
    except AmbiguousError as error:
        error.commands = [as_command(options, db=typed_db(options), **reading) for reading in error.readings]
        raise
