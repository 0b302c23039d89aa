"""Running commands: in scratch, one after another, and then published together or not at all."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from pipeline import store
from pipeline.commands import COMMANDS, load, touches, written
from pipeline.engines import failures
from pipeline.errors import BasketryError, InputError, StatementError
from pipeline.options.common import Options
from pipeline.options.fields import byte_count
from pipeline.options.jobs import RunOptions
from pipeline.options.sales import DatedOptions
from pipeline.progress import Progress
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal.summaries import Finished
from pipeline.results import fingerprints, locks
from pipeline.results.database import BOOKS
from pipeline.results.runs import LastRun, Outcome, Run
from pipeline.results.workspace import Workspace
from pipeline.sources.source import is_address, located, source_of

Start = Callable[[Workspace, Sequence[Options]], object]
After = Callable[[Workspace, Run, str], object]
UNCHANGED = "Nothing that the job depends on has changed since its last run, so it was not run."


def execute(
    options: Options,
    progress: Progress,
    *,
    start: Start = lambda workspace, steps: None,
    after: After = lambda workspace, run, heading: None,
) -> tuple[Workspace, list[Run]]:
    """Run a command, or a job's steps, and publish. `start` sees the workspace first, and `after` each step.

    There are no runs if a job was not needed.
    """
    with explained(None):
        if isinstance(options, RunOptions):
            return _execute_job(options, progress, start, after)
        with _session([options], progress) as workspace:
            start(workspace, [options])
            with explained(workspace.db):
                after(workspace, run := perform(workspace, options), "")
    return workspace, [run]


def _execute_job(options: RunOptions, progress: Progress, start: Start, after: After) -> tuple[Workspace, list[Run]]:
    from pipeline.jobs import changes, deps
    from pipeline.jobs.reading import read_job

    job, runs = read_job(options), list[Run]()
    is_recorded = job.is_conditional or any(map(written, job.steps))

    @contextmanager
    def part(number: int, step: Options) -> Iterator[str]:
        _configure(workspace, step)
        heading = f"Step {number} of {len(job.steps)}: {step.command}" + f" --name {step.name}" * (step.name != "main")
        with progress.part(heading), explained(job.db):
            yield heading

    with _session(job.steps, progress, [(BOOKS, fingerprints.JOBS.name)] if is_recorded else []) as workspace:
        start(workspace, job.steps)
        workspace.engine.configure(file_search_path=job.path.parent)
        why = job.is_conditional and changes.why_run(workspace, job)
        if job.is_conditional:
            progress.say(f"Running {job.path.name}, since {why}." if why else UNCHANGED)
        unfinished = changes.unfinished_mark(job)
        if is_retry := unfinished.exists():
            progress.notice("The last run of this job did not finish its exports, so this one needs no new data.")
        steps = list(enumerate(job.steps, 1)) if why or not job.is_conditional else []
        for number, step in (each for each in steps if not COMMANDS[each[1].command].is_delivered):
            with part(number, step) as heading:
                runs.append(perform(workspace, step, is_retry=is_retry))
                after(workspace, runs[-1], heading)
        if steps and is_recorded:
            changes.record(workspace, job)
        if any(map(_requires_new, job.steps)) and any(COMMANDS[step.command].is_delivered for step in job.steps):
            unfinished.touch()
        workspace.publish()
        for number, step in enumerate(job.steps, 1):
            if is_delivered := COMMANDS[step.command].is_delivered:
                with part(number, step) as heading, _after_publishing(job.db):
                    if steps or not is_delivered(workspace, step):
                        runs.append(perform(workspace, step))
                        after(workspace, runs[-1], heading)
        unfinished.unlink(missing_ok=True)
    if job.deps:
        deps.record(job, has_run=bool(runs))
    return workspace, runs


@contextmanager
def _after_publishing(db: Path) -> Iterator[None]:
    try:
        with explained(db):
            yield
    except BasketryError as error:
        error.args = (f"{error} The results are in {db.name}, and the next run will try this step again.",)
        raise


def perform(workspace: Workspace, options: Options, *, is_retry: bool = False) -> Run:
    """`is_retry` is for a job whose last run took in this same delivery, and then failed."""
    started_at, clock, earlier = datetime.now(UTC), time.perf_counter(), dict(workspace.staged)
    options, load_id = load.completed(workspace, options)
    _configure(workspace, options)
    command = COMMANDS[options.command]
    if _requires_new(options):
        last = None if is_retry else workspace.last_run(options.name, options.command)
        outcome = _work_on_new(workspace, options, last, started_at)
    else:
        outcome = command.work(workspace, options)
    workspace.outdate(options.name, [table.name for table in command.outdates], since=earlier)
    workspace.engine.clear()
    paths = located(getattr(options, "source", None)).paths
    seconds, zone = time.perf_counter() - clock, workspace.engine.timezone if written(options) else ""
    run = Run(options, outcome, started_at, seconds, zone, list(map(store.absolute, paths)), load_id)
    if written(options):
        workspace.record(run)
    return run


def _requires_new(options: Options) -> bool:
    return isinstance(options, DatedOptions) and options.require_new


def _work_on_new(workspace: Workspace, options: Options, last: LastRun | None, started_at: datetime) -> Outcome:
    from pipeline.sources.checks import freshness

    assert isinstance(options, DatedOptions)
    work = COMMANDS[options.command].work
    if options.date:
        outcome = work(workspace, options)
        if last:
            freshness.check_days(outcome.last_day, last)
        return outcome
    source, step = source_of(options), f"{options.name.lower()} {options.command}"
    noted = fingerprints.stored(workspace, fingerprints.DELIVERIES, step) or {"started_at": None, "contents": {}}
    contents = freshness.contents(source, noted["contents"])
    is_noted = last and noted["started_at"] == last.started_at.isoformat()
    if last and is_noted:
        freshness.check_contents(contents, noted["contents"], last)
    outcome = work(workspace, options)
    if last and not is_noted:
        freshness.check_times(source, outcome.rows_read, last)
    fingerprint = {"started_at": started_at.replace(tzinfo=None).isoformat(), "contents": contents}
    fingerprints.stage(workspace, fingerprints.DELIVERIES, step, fingerprint)
    return outcome


def summary(workspace: Workspace, run: Run) -> Summary:
    """Made from the staged tables alone, so it tells of this run whatever has become of the database since."""
    finished = Finished(workspace.engine, workspace.staged_only(run.options.name), run)
    parts = COMMANDS[run.options.command].summary(finished)
    return [*parts[:1], *run.outcome.remarks, *parts[1:]]


@contextmanager
def _session(steps: Sequence[Options], progress: Progress, also: Sequence[tuple[str, str]] = ()) -> Iterator[Workspace]:
    """A workspace for these steps. What they stage is published when the block ends without an error."""
    # The file itself, so that a symbolic link to it survives a rename.
    if (db := steps[0].db) and is_address(str(db)):
        raise InputError("--db must be a DuckDB file on this machine. To read from a server, give it as the source.")
    path = Path(db).expanduser().resolve() if db else None
    targets = [(step.name, table) for step in steps if written(step) for table in (*written(step), "runs")]
    targets += also
    with explained(path), ExitStack() as stack:
        if path and targets:
            _check_place(path)
            stack.enter_context(
                locks.turn(path, lambda: progress.notice(f"Waiting for another run on {db} to finish."))
            )
        workspace = Workspace(path, progress, touches(), writes=bool(targets))
        try:
            _configure(workspace, steps[0])
            if targets:
                workspace.prepare(targets)
            yield workspace
            workspace.publish()
            workspace.finish()
        except BaseException:
            workspace.close()
            raise


def _configure(workspace: Workspace, options: Options) -> None:
    workspace.engine.limit(byte_count(options.memory_limit) if options.memory_limit else None, options.threads)
    workspace.engine.use_timezone(options.timezone)
    workspace.progress.quiet, workspace.progress.show_sql = options.quiet, options.show_sql


@contextmanager
def explained(db: Path | None) -> Iterator[None]:
    """What the system refuses, as errors that say what to do."""
    try:
        yield
    except StatementError as error:
        raise error.unclaimed() from error
    except MemoryError:
        raise failures.no_memory() from None
    except BrokenPipeError:
        raise
    except OSError as error:
        if failures.is_no_space(error):
            raise failures.no_space(Path(error.filename or db or ".").absolute()) from None
        is_wrong_path = isinstance(error, PermissionError | FileNotFoundError | IsADirectoryError)
        problem = f"{error.filename or 'A file'}: {error.strerror or error}. Check the path and its permissions."
        raise (InputError if is_wrong_path else BasketryError)(problem) from None


def _check_place(db: Path) -> None:
    if db.is_dir():
        raise InputError(f"--db: {db} is a folder. Name a file, such as {db / 'basketry.duckdb'}.")
    if not db.parent.is_dir():
        raise InputError(f"--db: there is no folder {db.parent}. Make it first.")
