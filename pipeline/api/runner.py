"""Running commands: in scratch, one after another, and then published together or not at all."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.commands import COMMANDS, touches, written
from pipeline.engines import failures
from pipeline.errors import BasketryError, InputError, StatementError
from pipeline.options.common import Options
from pipeline.options.fields import byte_count
from pipeline.options.jobs import RunOptions
from pipeline.progress import Progress
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal.summaries import Finished
from pipeline.results import locks
from pipeline.results.runs import Run
from pipeline.results.workspace import Workspace
from pipeline.sources.source import is_address, located

if TYPE_CHECKING:
    from pipeline.jobs.reading import Job


def execute(
    options: Options,
    progress: Progress,
    *,
    start: Callable[[Workspace, Sequence[Options]], object] = lambda workspace, steps: None,
    after: Callable[[Workspace, Run, str], object] = lambda workspace, run, heading: None,
) -> tuple[Workspace, list[Run]]:
    """Run a command, or a job's steps, and publish. `start` sees the workspace first, and `after` each step."""
    with explained(None):
        job = _job(options) if isinstance(options, RunOptions) else None
        steps, runs = job.steps if job else [options], list[Run]()
        with _session(steps, progress) as workspace:
            start(workspace, steps)
            if job:
                workspace.engine.configure(file_search_path=job.path.parent)
            for number, step in enumerate(steps, 1):
                _configure(workspace, step)
                heading = f"Step {number} of {len(steps)}: {step.command}" + f" --name {step.name}" * (
                    step.name != "main"
                )
                with progress.part(heading := heading if job else ""), explained(workspace.db):
                    runs.append(perform(workspace, step))
                    after(workspace, runs[-1], heading)
            versions = workspace.versions() if job and job.deps else {}
        if job and job.deps:
            from pipeline.jobs import deps

            deps.record(job, versions, workspace.staged)
    return workspace, runs


def perform(workspace: Workspace, options: Options) -> Run:
    started_at, clock, earlier = datetime.now(UTC), time.perf_counter(), dict(workspace.staged)
    _configure(workspace, options)
    command = COMMANDS[options.command]
    outcome = command.work(workspace, options)
    workspace.outdate(options.name, [table.name for table in command.outdates], since=earlier)
    workspace.engine.clear()
    paths = located(getattr(options, "source", None)).paths
    seconds, zone = time.perf_counter() - clock, workspace.engine.timezone if written(options) else ""
    run = Run(
        options, outcome, started_at, seconds, zone, [os.path.abspath(os.path.expanduser(each)) for each in paths]
    )
    if written(options):
        workspace.record(run)
    return run


def summary(workspace: Workspace, run: Run) -> Summary:
    """Made from the staged tables alone, so it tells of this run whatever has become of the database since."""
    finished = Finished(workspace.engine, workspace.staged_only(run.options.name), run)
    parts = COMMANDS[run.options.command].summary(finished)
    return [*parts[:1], *run.outcome.remarks, *parts[1:]]


def _job(options: RunOptions) -> Job:
    from pipeline.jobs.reading import read_job

    return read_job(options)


@contextmanager
def _session(steps: Sequence[Options], progress: Progress) -> Iterator[Workspace]:
    """A workspace for these steps. What they stage is published when the block ends without an error."""
    # The file itself, so that a symbolic link to it survives a rename.
    if (db := steps[0].db) and is_address(str(db)):
        raise InputError("--db must be a DuckDB file on this machine. To read from a server, give it as the source.")
    path = Path(db).expanduser().resolve() if db else None
    targets = [(step.name, table) for step in steps if written(step) for table in (*written(step), "runs")]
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
            if targets:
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
