"""Running a job: its steps in one workspace, then publishing, and last its exports."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pipeline.api import runner
from pipeline.commands import COMMANDS, tables_written
from pipeline.commands.running import configure, run_command
from pipeline.engines import failures
from pipeline.errors import BasketryError
from pipeline.jobs import changes, depfile
from pipeline.jobs.reading import Job
from pipeline.options.common import Options
from pipeline.options.sales import requires_new_data
from pipeline.progress import Progress
from pipeline.results import fingerprints
from pipeline.results.database import METADATA_SCHEMA
from pipeline.results.runs import Run
from pipeline.results.workspace import RowPrinter, Workspace, discard_rows


@failures.system_errors(None)
def run_job(
    job: Job,
    progress: Progress,
    print_rows: RowPrinter = discard_rows,
    after_step: Callable[[Workspace, Run, str], None] = lambda workspace, run, heading: None,
) -> tuple[Workspace, list[Run]]:
    """Run the steps that are needed, and return the workspace with a run for each of those."""
    runs: list[Run] = []
    has_exports = any(COMMANDS[step.command].is_exported for step in job.steps)
    stores_fingerprint = job.is_conditional or any(map(tables_written, job.steps))
    extra_tables = [(METADATA_SCHEMA, fingerprints.JOBS.name)] if stores_fingerprint else []
    with runner.session(job.steps, progress, print_rows, extra_tables) as workspace:
        workspace.engine.configure(file_search_path=job.path.parent)
        must_run = True
        if job.is_conditional:
            reason = changes.reason_to_run(workspace, job)
            progress.log(f"Running {job.path.name}, since {reason}." if reason else runner.UNCHANGED)
            must_run = bool(reason)
        unfinished = changes.unfinished_marker(job)
        if is_retry := unfinished.exists():
            progress.notice("The last run of this job did not finish its exports, so this one needs no new data.")

        for number, step in enumerate(job.steps, 1):
            if must_run and not COMMANDS[step.command].is_exported:
                with _log_step(workspace, job, number, step) as heading:
                    runs.append(run_command(workspace, step, is_retry=is_retry))
                    after_step(workspace, runs[-1], heading)
        if must_run and stores_fingerprint:
            changes.stage_fingerprint(workspace, job)
        if has_exports and any(map(requires_new_data, job.steps)):
            unfinished.touch()
        workspace.publish()

        for number, step in enumerate(job.steps, 1):
            if is_exported := COMMANDS[step.command].is_exported:
                with _log_step(workspace, job, number, step) as heading:
                    if must_run or not is_exported(workspace, step):
                        runs.append(run_command(workspace, step))
                        after_step(workspace, runs[-1], heading)
        unfinished.unlink(missing_ok=True)
    if job.depfile:
        depfile.write(job.depfile, job.inputs, has_run=bool(runs))
    return workspace, runs


@contextmanager
def _log_step(workspace: Workspace, job: Job, number: int, step: Options) -> Iterator[str]:
    """Apply the step's settings, log and yield its heading, and put that before any error from the block."""
    configure(workspace, step)
    heading = f"Step {number} of {len(job.steps)}: {step.command}"
    if step.name != "main":
        heading += f" --name {step.name}"
    workspace.progress.heading(heading)
    try:
        with failures.system_errors(job.db):
            yield heading
    except BasketryError as error:
        message = f"{heading}: {error.args[0]}"
        if COMMANDS[step.command].is_exported:  # Exports come after publishing.
            message += f" The results are in {job.db.name}, and the next run will try this step again."
        error.args = (message,)
        raise
