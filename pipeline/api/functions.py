"""One function per command. Each takes its parameters, and their types, from the command's options."""

import dataclasses
import inspect
import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from pipeline.api import runner
from pipeline.api.loaded import LoadedSales
from pipeline.api.result import Result
from pipeline.commands import COMMANDS, tables_built_on, tables_by_command, tables_written
from pipeline.commands.affinities import AffinitiesOptions
from pipeline.commands.assign import AssignOptions
from pipeline.commands.cluster import ClusterOptions
from pipeline.commands.compare import CompareOptions
from pipeline.commands.customers import CustomersOptions
from pipeline.commands.distances import DistancesOptions
from pipeline.commands.evaluate import EvaluateOptions
from pipeline.commands.explore import ExploreOptions
from pipeline.commands.export import ExportOptions
from pipeline.commands.forecast import ForecastOptions
from pipeline.commands.load import LoadOptions
from pipeline.commands.offers import OffersOptions
from pipeline.commands.recommend import RecommendOptions
from pipeline.commands.report import ReportOptions
from pipeline.commands.rules import RulesOptions
from pipeline.commands.running import run_command
from pipeline.commands.segment import SegmentOptions
from pipeline.commands.sequences import SequencesOptions
from pipeline.commands.sql import SqlOptions, script_of
from pipeline.commands.substitutes import SubstitutesOptions
from pipeline.options.common import DEFAULT_DB, Options
from pipeline.options.jobs import RunOptions
from pipeline.options.rows import CutOptions
from pipeline.progress import Progress
from pipeline.querying import scripts
from pipeline.results.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl

    from pipeline.recommending.recommender import Recommender

P = ParamSpec("P")
OptionsT = TypeVar("OptionsT", bound=Options)
R = TypeVar("R")


def _command(options_class: Callable[P, OptionsT]) -> Callable[[Callable[[OptionsT], R]], Callable[P, R]]:
    """Turn a function of an options object into one with the parameters, the name and the help of those options."""

    def decorate(function: Callable[[OptionsT], R]) -> Callable[P, R]:
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            options = options_class(*args, **kwargs)
            # A job file names its own database. Other calls leave nothing on disk, unless they work on stored tables.
            has_db = options.db or isinstance(options, RunOptions)
            if not has_db and (options.needs_database or tables_built_on(options)):
                options = dataclasses.replace(options, db=DEFAULT_DB)
            return function(options)

        call.__name__ = call.__qualname__ = options_class.command  # type: ignore[attr-defined]
        returns = inspect.signature(function).return_annotation
        call.__signature__ = inspect.signature(options_class).replace(return_annotation=returns)  # type: ignore[attr-defined]
        helps = (f"{field.name}: {field.metadata['help']}" for field in dataclasses.fields(options_class))  # type: ignore[arg-type]
        call.__doc__ = "\n".join([options_class.__doc__ or "", "", *helps])
        return call

    return decorate


def _analyse(options: Options) -> Result:
    return Result.of(options)


def lookup(name: str) -> object:
    """Return a public name of this module, or make the function of a command that is not spelt out below."""
    return globals().get(name) or _command(COMMANDS[name].options)(_analyse)


# Type checkers know only the functions that are spelt out.
rules = _command(RulesOptions)(_analyse)
affinities = _command(AffinitiesOptions)(_analyse)
substitutes = _command(SubstitutesOptions)(_analyse)
sequences = _command(SequencesOptions)(_analyse)
compare = _command(CompareOptions)(_analyse)
recommend = _command(RecommendOptions)(_analyse)
offers = _command(OffersOptions)(_analyse)
evaluate = _command(EvaluateOptions)(_analyse)
customers = _command(CustomersOptions)(_analyse)
segment = _command(SegmentOptions)(_analyse)
forecast = _command(ForecastOptions)(_analyse)
cluster = _command(ClusterOptions)(_analyse)
cut = _command(CutOptions)(_analyse)
assign = _command(AssignOptions)(_analyse)
distances = _command(DistancesOptions)(_analyse)


@_command(ExploreOptions)
def explore(options: ExploreOptions) -> LoadedSales:
    return LoadedSales.of(options)


@_command(LoadOptions)
def load(options: LoadOptions) -> LoadedSales:
    return LoadedSales.of(options)


@_command(SqlOptions)
def sql(options: SqlOptions) -> "pl.DataFrame":
    with runner.session([options], Progress()) as workspace:
        return scripts.last_frame(workspace, script_of(options))


@_command(ReportOptions)
def report(options: ReportOptions) -> Path:
    with runner.session([options], Progress()) as workspace:
        run_command(workspace, options)
    return Path(options.output)


@_command(ExportOptions)
def export(options: ExportOptions) -> None:
    with runner.session([options], Progress()) as workspace:
        run_command(workspace, options)
    workspace.close()


@_command(RunOptions)
def run(options: RunOptions) -> Result:
    from pipeline.api.job_runner import run_job  # Jobs load sqlglot, which most commands do without.
    from pipeline.jobs.reading import read_job

    job = read_job(options)
    workspace, runs = run_job(job, Progress())
    # The result is that of the last step that stores tables or, if none does, of the last step.
    step = next(filter(tables_written, reversed(job.steps)), job.steps[-1])
    candidates = [each for each in runs if tables_written(each.options)] if tables_written(step) else runs
    matches = [each for each in candidates if (each.options.command, each.options.name) == (step.command, step.name)]
    return Result(workspace, step, matches[-1] if matches else None)


def recommender(db: str | os.PathLike[str] = DEFAULT_DB, name: str = "main") -> "Recommender":
    """Load what `affinities` stored in a database, and return a function from a basket's items to suggestions."""
    options = Options(db=db, name=name)
    path = Path(db).expanduser().resolve()
    with closing(Workspace(path, Progress(), tables_by_command(), writes=False)) as workspace:
        return Result(workspace, options, None).recommender()
