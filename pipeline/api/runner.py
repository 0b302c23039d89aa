"""Running commands: in scratch, one after another, and then published together or not at all."""

import errno
import importlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from pipeline.engines import failures
from pipeline.errors import BasketryError, InputError
from pipeline.options import Options, RunOptions
from pipeline.options.fields import byte_count
from pipeline.progress import Progress
from pipeline.results import locks
from pipeline.results.runs import Outcome, Run
from pipeline.results.tables import OUTDATES, writes
from pipeline.results.workspace import Workspace

# Named, not imported: each command loads only the libraries that it needs.
_WORK = {
    "rules": "pipeline.mining.command:mine",
    "recommend": "pipeline.mining.recommend:recommend",
    "cluster": "pipeline.clustering.command:cluster",
    "cut": "pipeline.clustering.command:cut",
    "assign": "pipeline.clustering.assign:assign",
    "distances": "pipeline.clustering.pairs:distances",
    "customers": "pipeline.clustering.customers:customers",
    "sql": "pipeline.api.queries:export",
    "report": "pipeline.reporting.report:write_report",
}


@contextmanager
def session(db: object, steps: Sequence[Options], progress: Progress) -> Iterator[Workspace]:
    """A workspace for these steps. What they stage is published when the block ends without an error."""
    # The file itself, so that a symbolic link to it survives a rename.
    path = Path(str(db)).expanduser().resolve() if db else None
    targets = [(step.name, table) for step in steps if writes(step) for table in (*writes(step), "runs")]
    with explained(path), ExitStack() as stack:
        if path and targets:
            _check_place(path)
            stack.enter_context(
                locks.turn(path, lambda: progress.notice(f"Waiting for another run on {db} to finish."))
            )
        workspace = Workspace(path, progress, writes=bool(targets))
        try:
            limit(workspace, steps[0])
            if targets:
                workspace.prepare(targets)
            yield workspace
            if targets:
                workspace.publish()
            workspace.finish()
        except BaseException:
            workspace.close()
            raise


@contextmanager
def job(options: RunOptions) -> Iterator[tuple[Path, list[Options]]]:
    """A job's database and steps. If they are run without an error, `--deps` is written."""
    from pipeline.jobs import deps, reading

    with explained(None):
        found = reading.read_job(options)
        with deps.recording(found, Path(options.deps)) if options.deps else nullcontext():
            yield found.db, found.steps


def perform(workspace: Workspace, options: Options) -> Run:
    started_at, clock, earlier = datetime.now(UTC), time.perf_counter(), dict(workspace.staged)
    limit(workspace, options)
    module, function = _WORK[options.command].split(":")
    work: Callable[[Workspace, Options], Outcome] = getattr(importlib.import_module(module), function)
    outcome = work(workspace, options)
    workspace.outdate(options.name, OUTDATES.get(options.command, ()), since=earlier)
    workspace.engine.clear()
    run = Run(options, outcome, started_at, time.perf_counter() - clock)
    if writes(options):
        workspace.record(run)
    return run


def limit(workspace: Workspace, options: Options) -> None:
    workspace.engine.limit(byte_count(options.memory_limit) if options.memory_limit else None, options.threads)
    workspace.progress.quiet, workspace.progress.show_sql = options.quiet, options.show_sql


@contextmanager
def explained(db: Path | None) -> Iterator[None]:
    """What the system refuses, as errors that say what to do."""
    try:
        yield
    except MemoryError:
        raise failures.no_memory() from None
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise failures.no_space(Path(error.filename or db or ".").absolute()) from error
        is_wrong_path = isinstance(error, PermissionError | FileNotFoundError | IsADirectoryError)
        problem = f"{error.filename or 'A file'}: {error.strerror or error}. Check the path and its permissions."
        raise (InputError if is_wrong_path else BasketryError)(problem) from error


def _check_place(db: Path) -> None:
    if db.is_dir():
        raise InputError(f"--db: {db} is a folder. Name a file, such as {db / 'basketry.duckdb'}.")
    if not db.parent.is_dir():
        raise InputError(f"--db: there is no folder {db.parent}. Make it first.")
