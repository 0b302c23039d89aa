"""One function per command. Each takes its parameters, and their types, from the command's options."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from pipeline.api import queries, runner
from pipeline.api.result import Result
from pipeline.options import DEFAULT_DB, Options, RulesOptions, SqlOptions
from pipeline.progress import Progress

if TYPE_CHECKING:
    import polars as pl

P = ParamSpec("P")
O = TypeVar("O", bound=Options)  # noqa: E741
R = TypeVar("R")


def _command(options: Callable[P, O]) -> Callable[[Callable[[O], R]], Callable[P, R]]:
    def decorate(function: Callable[[O], R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return function(options(*args, **kwargs))

        returns = inspect.signature(function).return_annotation
        call.__signature__ = inspect.signature(options).replace(return_annotation=returns)  # type: ignore[attr-defined]
        helps = (f"{field.name}: {field.metadata['help']}" for field in dataclasses.fields(options))  # type: ignore[arg-type]
        call.__doc__ = "\n".join([options.__doc__ or "", "", *helps])
        return call

    return decorate


@_command(RulesOptions)
def rules(options: RulesOptions) -> Result:
    return Result.of(options)


@_command(SqlOptions)
def sql(options: SqlOptions) -> "pl.DataFrame":
    options = dataclasses.replace(options, db=options.db or DEFAULT_DB)
    with runner.session(runner.locate(options.db), [options], Progress(options.quiet, options.show_sql)) as workspace:
        runner.limit(workspace, options)
        return queries.frame(workspace, options)
