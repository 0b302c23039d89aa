"""The workspace in which commands run, and which then publishes all their tables or none."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pipeline.commands import COMMANDS, tables_by_command, tables_written
from pipeline.commands.running import configure
from pipeline.engines import failures
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.progress import Progress
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal.summaries import Finished
from pipeline.results import locks
from pipeline.results.database import TableKey
from pipeline.results.runs import Run
from pipeline.results.workspace import RowPrinter, Workspace, discard_rows
from pipeline.sources.source import is_address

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


def summarise(workspace: Workspace, run: Run) -> Summary:
    """Summarise a run from the staged tables alone, so that no later change to the database shows in it."""
    finished = Finished(workspace.engine, workspace.staged_only(run.options.name), run)
    parts = COMMANDS[run.options.command].summary(finished)
    return [*parts[:1], *run.outcome.found, *run.outcome.remarks, *parts[1:]]


@failures.system_errors(None)
def _database_path(options: Options) -> Path | None:
    """Resolve `--db` to the file itself, so that a symbolic link to it survives a rename."""
    if not options.db:
        return None
    if is_address(str(options.db)):
        raise InputError("--db must be a DuckDB file on this machine. To read from a server, give it as the source.")
    return Path(options.db).expanduser().resolve()
