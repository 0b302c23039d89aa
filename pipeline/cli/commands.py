"""Running a command, or a job's steps, and printing what came of them."""

import os
from collections.abc import Sequence

from pipeline.api import queries, runner
from pipeline.cli import printing
from pipeline.options import Options, RunOptions, SqlOptions
from pipeline.progress import Progress
from pipeline.reporting import summaries
from pipeline.reporting.plain import Summary
from pipeline.results.workspace import Workspace


def run(options: Options) -> None:
    if isinstance(options, RunOptions):
        with runner.job(options) as (db, steps):
            _run_steps(db, steps, is_job=True)
    else:
        _run_steps(options.db, [options], is_job=False)


def _run_steps(db: object, steps: Sequence[Options], *, is_job: bool) -> None:
    """Summaries wait for publishing, so that a job that fails has printed no results."""
    said = []
    if threads := [step.threads for step in steps if step.threads]:
        os.environ["POLARS_MAX_THREADS"] = str(min(threads))  # Polars reads this once, when it is first imported.
    with runner.session(db, steps, Progress(logs=True)) as workspace:
        for number, step in enumerate(steps, 1):
            runner.limit(workspace, step)
            heading = f"Step {number} of {len(steps)}: {step.command}" + f" --name {step.name}" * (step.name != "main")
            with workspace.progress.part(heading if is_job else ""):
                if summary := _run_step(workspace, step):
                    said.append([f"== {heading}", *summary, ""] if is_job else summary)
    workspace.close()
    for summary in said:
        printing.summary(summary)


def _run_step(workspace: Workspace, step: Options) -> Summary:
    if isinstance(step, SqlOptions) and not step.output:
        with queries.answers(workspace, step) as relations:
            for relation in relations:
                printing.rows(relation, step.format, workspace.engine.scratch)
        return []
    finished = runner.perform(workspace, step)
    return summaries.summarise(workspace, finished) if not step.quiet or finished.outcome.answer is not None else []
