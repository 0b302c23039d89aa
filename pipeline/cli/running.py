"""Running a command or a job from the command line, and printing the results."""

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from duckdb import DuckDBPyRelation

from pipeline.api import runner
from pipeline.cli import printing
from pipeline.commands import running
from pipeline.options.common import Options
from pipeline.options.jobs import RunOptions
from pipeline.progress import Progress
from pipeline.reporting.grid import Summary
from pipeline.results.runs import Run
from pipeline.results.workspace import Workspace


def run_command(options: Options) -> None:
    """Run one command. Its summary is printed only once its tables are published."""
    _limit_polars_threads([options])
    with runner.session([options], Progress(logs=True), printing.print_rows) as workspace:
        summary = _summary_to_print(workspace, running.run_command(workspace, options))
    workspace.close()
    if summary:
        printing.print_summary(summary)


def run_job(options: RunOptions) -> None:
    """Run a job. Summaries and rows are printed only at the end, so that a job that fails has printed no results."""
    from pipeline.api import job_runner  # Jobs load sqlglot, which most commands do without.
    from pipeline.jobs.reading import read_job

    pending: list[Summary | TextIO] = []

    def buffer_rows(rows: DuckDBPyRelation, format: str, scratch: Path) -> None:
        file = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=scratch))  # noqa: SIM115
        pending.append(file)
        printing.print_rows(rows, format, scratch, file)

    def buffer_summary(workspace: Workspace, run: Run, heading: str) -> None:
        if summary := _summary_to_print(workspace, run):
            pending.append([f"== {heading}", *summary, ""])

    job = read_job(options)
    _limit_polars_threads(job.steps)
    with ExitStack() as stack:
        workspace, _ = job_runner.run_job(job, Progress(logs=True), buffer_rows, buffer_summary)
        workspace.close()
        for output in pending:
            if isinstance(output, list):
                printing.print_summary(output)
            else:
                output.seek(0)
                shutil.copyfileobj(output, sys.stdout)


def _summary_to_print(workspace: Workspace, run: Run) -> Summary:
    """Summarise the run. `--quiet` hides a summary, unless that is the only place where its rows are shown."""
    return [] if run.options.quiet and run.outcome.answer is None else runner.summarise(workspace, run)


def _limit_polars_threads(steps: Sequence[Options]) -> None:
    if threads := [step.threads for step in steps if step.threads]:
        os.environ["POLARS_MAX_THREADS"] = str(min(threads))  # Polars reads this once, when it is first imported.
