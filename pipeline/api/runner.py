"""Running commands: in scratch, one after another, and then published together or not at all."""

import errno
import importlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from pipeline.engines import failures
from pipeline.errors import BasketryError, InputError
from pipeline.options import Options
from pipeline.options.fields import byte_count
from pipeline.progress import Progress
from pipeline.results import locks
from pipeline.results.runs import Outcome, Run
from pipeline.results.tables import OUTDATES, WRITES
from pipeline.results.workspace import Workspace

# Named, not imported: each command loads only the libraries that it needs.
_WORK = {"rules": "pipeline.mining:mine"}


@contextmanager
def session(db: Path | None, steps: Sequence[Options], progress: Progress) -> Iterator[Workspace]:
    """A workspace for these steps. What they stage is published when the block ends without an error."""
    targets = [(step.name, table) for step in steps if step.command in WRITES for table in (*WRITES[step.command], "runs")]
    with _explained(db), ExitStack() as stack:
        if db and targets:
            _check_place(db)
            stack.enter_context(locks.turn(db, lambda: progress.notice(f"Waiting for another run on {db} to finish.")))
        workspace = Workspace(db, progress, writes=bool(targets))
        try:
            if targets:
                workspace.prepare(targets)
            yield workspace
            if targets:
                workspace.publish()
            workspace.finish()
        except BaseException:
            workspace.close()
            raise


def perform(workspace: Workspace, options: Options) -> Run:
    started_at, clock = datetime.now(UTC), time.perf_counter()
    limit(workspace, options)
    earlier = dict(workspace.staged)
    module, function = _WORK[options.command].split(":")
    work: Callable[[Workspace, Options], Outcome] = getattr(importlib.import_module(module), function)
    outcome = work(workspace, options)
    workspace.outdate(options.name, OUTDATES.get(options.command, ()), since=earlier)
    workspace.engine.clear()
    run = Run(options, outcome, started_at, time.perf_counter() - clock)
    workspace.record(run)
    return run


def limit(workspace: Workspace, options: Options) -> None:
    workspace.engine.limit(byte_count(options.memory_limit) if options.memory_limit else None, options.threads)


def locate(db: object) -> Path:
    """The file itself, so that a symbolic link to it survives a rename."""
    return Path(str(db)).expanduser().resolve()


def _check_place(db: Path) -> None:
    if db.is_dir():
        raise InputError(f"--db: {db} is a folder. Name a file, such as {db / 'basketry.duckdb'}.")
    if not db.parent.is_dir():
        raise InputError(f"--db: there is no folder {db.parent}. Make it first.")


@contextmanager
def _explained(db: Path | None) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise failures.no_memory() from None
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise failures.no_space(db or Path(error.filename or ".")) from error
        kind = InputError if isinstance(error, PermissionError | FileNotFoundError | IsADirectoryError) else BasketryError
        raise kind(f"{error.filename or 'A file'}: {error.strerror or error}. Check the path and its permissions.") from error
