"""Running a command, or a job's steps, and printing what came of them."""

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
from pipeline.options.common import Options
from pipeline.options.jobs import RunOptions
from pipeline.progress import Progress
from pipeline.reporting.grid import Summary
from pipeline.results.runs import Run
from pipeline.results.workspace import Workspace


def run(options: Options) -> None:
    """Summaries, and a job's rows, wait for publishing, so that a job that fails has printed no results."""
    said: list[Summary | TextIO] = []

    def held_back(folder: Path) -> TextIO:
        file = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=folder))  # noqa: SIM115
        said.append(file)
        return file

    def start(workspace: Workspace, steps: Sequence[Options]) -> None:
        if threads := [step.threads for step in steps if step.threads]:
            os.environ["POLARS_MAX_THREADS"] = str(min(threads))  # Polars reads this once, when it is first imported.

        def deliver(rows: DuckDBPyRelation, style: str) -> None:
            scratch = workspace.engine.scratch
            printing.rows(rows, style, held_back(scratch) if isinstance(options, RunOptions) else sys.stdout, scratch)

        workspace.deliver = deliver

    def after(workspace: Workspace, finished: Run, heading: str) -> None:
        is_wanted = not finished.options.quiet or finished.outcome.answer is not None
        if is_wanted and (summary := runner.summary(workspace, finished)):
            said.append([f"== {heading}", *summary, ""] if heading else summary)

    with ExitStack() as stack:
        runner.execute(options, Progress(logs=True), start=start, after=after)[0].close()
        for each in said:
            if isinstance(each, list):
                printing.summary(each)
            else:
                each.seek(0)
                shutil.copyfileobj(each, sys.stdout)
