"""Running commands: in a workspace, one after another, and then publishing all their tables or none."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from pipeline import store
from pipeline.commands import COMMANDS, load, tables_by_command, tables_written
from pipeline.engines import failures
from pipeline.errors import InputError
from pipeline.options.common import Options, SourceOptions
from pipeline.options.fields import byte_count
from pipeline.options.sales import DatedOptions
from pipeline.progress import Progress
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal.summaries import Finished
from pipeline.results import fingerprints, locks
from pipeline.results.database import TableKey
from pipeline.results.runs import LastRun, Outcome, Run
from pipeline.results.workspace import RowPrinter, Workspace, discard_rows
from pipeline.sources.source import is_address, parse_source, source_of

UNCHANGED = "Nothing that the job depends on has changed since its last run, so it was not run."


@contextmanager
def session(
    steps: Sequence[Options],
    progress: Progress,
    print_rows: RowPrinter = discard_rows,
    extra_tables: Sequence[TableKey] = (),
) -> Iterator[Workspace]:
    """Open a workspace for these steps, and publish what they stage when the block ends without an error.

    `extra_tables` are those that the caller will stage itself.
    """
    storing = filter(tables_written, steps)
    targets = [(step.name, table) for step in storing for table in (*tables_written(step), "runs")]
    targets += extra_tables
    db = _database_path(steps[0])
    with failures.system_errors(db), ExitStack() as stack:
        if db and targets:
            if db.is_dir():
                raise InputError(f"--db: {db} is a folder. Name a file, such as {db / 'basketry.duckdb'}.")
            if not db.parent.is_dir():
                raise InputError(f"--db: there is no folder {db.parent}. Make it first.")
            waiting = f"Waiting for another run on {steps[0].db} to finish."
            stack.enter_context(locks.exclusive(db, on_wait=lambda: progress.notice(waiting)))
        workspace = Workspace(db, progress, tables_by_command(), writes=bool(targets), print_rows=print_rows)
        try:
            configure(workspace, steps[0])
            if targets:
                workspace.prepare(targets)
            yield workspace
            workspace.publish()
            workspace.finish()
        except BaseException:
            workspace.close()
            raise


def run_command(workspace: Workspace, options: Options, *, is_retry: bool = False) -> Run:
    """Do one command's work, and stage its tables and its row of the history.

    `is_retry` waives `--require-new`, for a job whose last run took in this same data and then failed to export.
    """
    started_at, clock, staged_before = datetime.now(UTC), time.perf_counter(), dict(workspace.staged)
    options, load_id = load.complete_options(workspace, options)
    configure(workspace, options)
    command = COMMANDS[options.command]
    if isinstance(options, DatedOptions) and options.require_new:
        last = None if is_retry else workspace.last_run(options.name, options.command)
        outcome = _work_on_new_data(workspace, options, last, started_at)
    else:
        outcome = command.work(workspace, options)
    workspace.mark_stale(options.name, [table.name for table in command.outdates], since=staged_before)
    workspace.engine.clear()
    paths = parse_source(options.source).paths if isinstance(options, SourceOptions) else ()
    seconds, zone = time.perf_counter() - clock, workspace.engine.timezone if tables_written(options) else ""
    run = Run(options, outcome, started_at, seconds, zone, list(map(store.absolute, paths)), load_id)
    if tables_written(options):
        workspace.stage_run(run)
    return run


def summarise(workspace: Workspace, run: Run) -> Summary:
    """Summarise a run from the staged tables alone, so that no later change to the database shows in it."""
    finished = Finished(workspace.engine, workspace.staged_only(run.options.name), run)
    parts = COMMANDS[run.options.command].summary(finished)
    return [*parts[:1], *run.outcome.remarks, *parts[1:]]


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


@failures.system_errors(None)
def _database_path(options: Options) -> Path | None:
    """Resolve `--db` to the file itself, so that a symbolic link to it survives a rename."""
    if not options.db:
        return None
    if is_address(str(options.db)):
        raise InputError("--db must be a DuckDB file on this machine. To read from a server, give it as the source.")
    return Path(options.db).expanduser().resolve()
