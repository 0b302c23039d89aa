"""Running a command and printing its result."""

from pipeline.api import queries, runner
from pipeline.cli import printing
from pipeline.errors import InputError
from pipeline.options import Options, SqlOptions
from pipeline.progress import Progress
from pipeline.reporting import summaries
from pipeline.results.workspace import Workspace


def run(options: Options) -> None:
    progress = Progress(options.quiet, options.show_sql, logs=True)
    with runner.session(runner.locate(options.db), [options], progress) as workspace:
        if isinstance(options, SqlOptions):
            _answer(workspace, options)
            return
        finished = runner.perform(workspace, options)
    if not options.quiet:
        printing.summary(summaries.summarise(workspace, finished))
    workspace.close()


def _answer(workspace: Workspace, options: SqlOptions) -> None:
    runner.limit(workspace, options)
    with queries.answers(workspace, options) as (count, relations):
        if count > 1 and options.format != "table":
            raise InputError(f"--format {options.format} holds one result, but there are {count} queries. Run each alone.")
        for relation in relations:
            printing.rows(relation, options.format, workspace.engine.scratch)
