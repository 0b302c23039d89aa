"""One function per command. Each takes its parameters, and their types, from the command's options."""

import dataclasses
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from pipeline.api import runner
from pipeline.api.queries import Frames
from pipeline.api.result import Result
from pipeline.options import (
    DEFAULT_DB,
    AssignOptions,
    ClusterOptions,
    CustomersOptions,
    CutOptions,
    DistancesOptions,
    Options,
    RecommendOptions,
    ReportOptions,
    RulesOptions,
    RunOptions,
    SourceOptions,
    SqlOptions,
)
from pipeline.progress import Progress
from pipeline.results.tables import writes

if TYPE_CHECKING:
    import polars as pl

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
    is_given_rows = isinstance(options, SourceOptions) and (options.source is not None or not options.has_source)
    is_on_spark = isinstance(options, RulesOptions) and options.is_on_spark
    is_standalone = is_on_spark or (is_given_rows and options.command not in ("recommend", "assign"))
    return options if options.db or is_standalone else dataclasses.replace(options, db=DEFAULT_DB)


rules = _command(RulesOptions)(_analyse)
recommend = _command(RecommendOptions)(_analyse)
customers = _command(CustomersOptions)(_analyse)
cluster = _command(ClusterOptions)(_analyse)
cut = _command(CutOptions)(_analyse)
assign = _command(AssignOptions)(_analyse)
distances = _command(DistancesOptions)(_analyse)


@_command(SqlOptions)
def sql(options: SqlOptions) -> "pl.DataFrame":
    frames = Frames()
    runner.execute(_located(options), Progress(), start=lambda workspace, _: frames.take_from(workspace))
    return frames.last


@_command(ReportOptions)
def report(options: ReportOptions) -> Path:
    runner.execute(_located(options), Progress())
    return Path(options.output)


@_command(RunOptions)
def run(options: RunOptions) -> Result:
    workspace, runs = runner.execute(options, Progress())
    return Result(workspace, next((each for each in reversed(runs) if writes(each.options)), runs[-1]))
