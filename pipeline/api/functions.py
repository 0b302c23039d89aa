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
from pipeline.commands import COMMANDS, touches, written
from pipeline.commands.affinities import AffinitiesOptions
from pipeline.commands.assign import AssignOptions
from pipeline.commands.cluster import ClusterOptions
from pipeline.commands.compare import CompareOptions
from pipeline.commands.customers import CustomersOptions
from pipeline.commands.distances import DistancesOptions
from pipeline.commands.evaluate import EvaluateOptions
from pipeline.commands.export import ExportOptions
from pipeline.commands.load import LoadOptions
from pipeline.commands.offers import OffersOptions
from pipeline.commands.recommend import RecommendOptions
from pipeline.commands.report import ReportOptions
from pipeline.commands.rules import RulesOptions
from pipeline.commands.segment import SegmentOptions
from pipeline.commands.sql import SqlOptions
from pipeline.options.common import DEFAULT_DB, Options
from pipeline.options.jobs import RunOptions
from pipeline.options.rows import CutOptions
from pipeline.progress import Progress
from pipeline.querying.answers import Frames
from pipeline.results.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl

    from pipeline.recommending.recommender import Recommender

P = ParamSpec("P")
O = TypeVar("O", bound=Options)  # noqa: E741
R = TypeVar("R")


def _command(options: Callable[P, O]) -> Callable[[Callable[[O], R]], Callable[P, R]]:
    def decorate(function: Callable[[O], R]) -> Callable[P, R]:
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return function(options(*args, **kwargs))

        call.__name__ = call.__qualname__ = options.command  # type: ignore[attr-defined]
        returns = inspect.signature(function).return_annotation
        call.__signature__ = inspect.signature(options).replace(return_annotation=returns)  # type: ignore[attr-defined]
        helps = (f"{field.name}: {field.metadata['help']}" for field in dataclasses.fields(options))  # type: ignore[arg-type]
        call.__doc__ = "\n".join([options.__doc__ or "", "", *helps])
        return call

    return decorate


def _analyse(options: Options) -> Result:
    return Result.of(_located(options))


def _located(options: O) -> O:
    """Without `db`, nothing is left on disk, unless the command has nothing to work on but a database."""
    needs_database = options.needs_database or COMMANDS[options.command].builds_on
    return dataclasses.replace(options, db=DEFAULT_DB) if needs_database and not options.db else options


def named(command: str) -> Callable[..., object]:
    """Any command's function. Those below are spelt out for type checkers, or return something else than a result."""
    function: Callable[..., object] = globals().get(command) or _command(COMMANDS[command].options)(_analyse)
    return function


rules = _command(RulesOptions)(_analyse)
affinities = _command(AffinitiesOptions)(_analyse)
compare = _command(CompareOptions)(_analyse)
recommend = _command(RecommendOptions)(_analyse)
offers = _command(OffersOptions)(_analyse)
evaluate = _command(EvaluateOptions)(_analyse)
customers = _command(CustomersOptions)(_analyse)
segment = _command(SegmentOptions)(_analyse)
cluster = _command(ClusterOptions)(_analyse)
cut = _command(CutOptions)(_analyse)
assign = _command(AssignOptions)(_analyse)
distances = _command(DistancesOptions)(_analyse)


@_command(LoadOptions)
def load(options: LoadOptions) -> LoadedSales:
    return LoadedSales.of(_located(options))


@_command(SqlOptions)
def sql(options: SqlOptions) -> "pl.DataFrame":
    frames = Frames()
    runner.execute(_located(options), Progress(), start=lambda workspace, _: frames.take_from(workspace))
    return frames.last


@_command(ReportOptions)
def report(options: ReportOptions) -> Path:
    runner.execute(_located(options), Progress())
    return Path(options.output)


@_command(ExportOptions)
def export(options: ExportOptions) -> None:
    runner.execute(_located(options), Progress())[0].close()


@_command(RunOptions)
def run(options: RunOptions) -> Result:
    steps = list[Options]()
    workspace, runs = runner.execute(options, Progress(), start=lambda _, given: steps.extend(given))
    last = max((at for at, step in enumerate(steps) if written(step)), default=-1)
    wanted = steps[last].command, steps[last].name
    done = next(
        (
            each
            for each in reversed(runs)
            if (each.options.command, each.options.name) == wanted and (last < 0 or written(each.options))
        ),
        None,
    )
    return Result(workspace, steps[last], done)


def recommender(db: str | os.PathLike[str] = DEFAULT_DB, name: str = "main") -> "Recommender":
    """What `affinities` stored in a database, loaded once. Call it with a basket's items."""
    options = Options(db=db, name=name)
    with closing(Workspace(Path(db).expanduser().resolve(), Progress(), touches(), writes=False)) as workspace:
        return Result(workspace, options, None).recommender()
