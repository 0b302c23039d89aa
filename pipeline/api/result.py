"""What a Python function returns."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self

from pipeline.api import runner
from pipeline.commands import COMMANDS, written
from pipeline.commands.assign import AssignOptions
from pipeline.commands.compare import CompareOptions
from pipeline.commands.export import ExportOptions
from pipeline.commands.recommend import RecommendOptions
from pipeline.commands.report import ReportOptions
from pipeline.commands.sql import SqlOptions
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import is_given
from pipeline.options.rows import CutOptions
from pipeline.progress import Progress
from pipeline.querying import answers
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal import text
from pipeline.results.database import key
from pipeline.results.runs import Run
from pipeline.results.versions import Versions
from pipeline.results.workspace import Workspace
from pipeline.sales.schema import SALES_LINES
from pipeline.statements import sql

if TYPE_CHECKING:
    import polars as pl

    from pipeline.recommending.recommender import Recommender
    from pipeline.reporting.charts.plots import Plots

P = ParamSpec("P")


def _method(kind: Callable[P, Options]) -> Callable[Concatenate[Result, P], Result]:
    def method(self: Result, /, *args: P.args, **kwargs: P.kwargs) -> Result:
        return self._then(kind(*args, **kwargs))

    method.__doc__ = kind.__doc__
    return method


class Result:
    """An analysis. Each of its tables is an attribute, as a Polars frame: `result.rules`, `result.labels`.

    The tables that its command wrote stay as they were when it finished, whatever later runs do to the database.
    """

    cut = _method(CutOptions)
    assign = _method(AssignOptions)
    recommend = _method(RecommendOptions)
    compare = _method(CompareOptions)

    def __init__(self, workspace: Workspace, options: Options, run: Run | None) -> None:
        """With no run, it has the stored tables of a job that was not needed."""
        self._workspace = workspace
        with runner.explained(None):
            self._summary: Summary = runner.summary(workspace, run) if run else [runner.UNCHANGED]
            workspace.settle()
        self._options = Options(**{field.name: getattr(options, field.name) for field in dataclasses.fields(Options)})
        self._command = options.command if run else ""
        #: False if `if_changed` found nothing to do.
        self.has_run = bool(run)
        #: What the run had to say about its input or its result.
        self.notices = list(workspace.progress.notices)
        if run and (answer := run.outcome.answer):
            import polars as pl

            setattr(self, answer.table, pl.DataFrame(answer.rows, answer.columns, orient="row"))

    @classmethod
    def of(cls, options: Options, parent: Result | None = None) -> Self:
        def start(workspace: Workspace, _: object) -> None:
            if parent and options.db:
                parent._check_current(workspace.versions(), options)
            elif parent:
                with parent._workspace.lock:
                    workspace.inherit(parent._workspace)

        workspace, (run,) = runner.execute(options, Progress(), start=start)
        return cls(workspace, options, run)

    def sql(self, query: str, **frames: object) -> pl.DataFrame:
        """Ask the tables a question. Each of `frames` is a further table, under its keyword."""
        workspace, rows = self._workspace, answers.Frames()
        with workspace.lock, runner.explained(None), ExitStack() as stack:
            for table, frame in frames.items():
                stack.enter_context(answers.lending(workspace, table, frame))
            rows.take_from(workspace)
            COMMANDS["sql"].work(workspace, SqlOptions(query, name=self._options.name))
        return rows.last

    def report(self, output: str | os.PathLike[str] = "report.html") -> Path:
        """Write the HTML report, and return its path."""
        with self._workspace.lock, runner.explained(None):
            runner.perform(self._workspace, self._own(ReportOptions(output=output)))
            self._workspace.publish()
            self._workspace.finish()
        return Path(output)

    def export(self, to: str | os.PathLike[str], **options: Any) -> None:
        """Copy the tables to PostgreSQL, a folder or S3, as `pipeline.export` does."""
        with self._workspace.lock, runner.explained(None):
            runner.perform(self._workspace, self._own(ExportOptions(to=to, **options)))

    def recommender(self) -> Recommender:
        """What `affinities` learnt, in memory. Call it with a basket's items."""
        from pipeline.recommending.recommender import Recommender

        with runner.explained(None), self._workspace.reading(self._options.name) as stored:
            return Recommender(self._workspace.engine, stored)

    @property
    def plot(self) -> Plots:
        """The report's charts, one by one."""
        from pipeline.reporting.charts.plots import Plots

        return Plots(self._workspace, self._options.name)

    def __getattr__(self, table: str) -> pl.DataFrame:
        if table == "runs" or any(table == each.name for command in COMMANDS.values() for each in command.writes):
            with runner.explained(None), self._workspace.reading(self._options.name) as visible:
                if visible.has(table) or table in visible.replaced:
                    order = sql("ORDER BY rule_id") if table == "rules" else sql("")
                    frame = self._workspace.engine.frame(
                        sql("FROM $table $order", table=visible.require(table, ""), order=order)
                    )
                    setattr(self, table, frame)
                    return frame
        raise AttributeError(f"This result has no table or method {table!r}.")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(entry.table for entry in self._workspace.staged.values())})

    def __repr__(self) -> str:
        return text.text(self._summary)

    def _repr_html_(self) -> str:
        from pipeline.reporting.html.notebook import summary_html

        return summary_html(self._summary)

    def _then(self, options: Options) -> Result:
        if options.db or options.name != Options.name:
            raise InputError("A result's methods use its own db and name. For others, call the function in `pipeline`.")
        options = self._own(options)
        if isinstance(options, RecommendOptions) and self._command in ("rules", "affinities"):
            options = dataclasses.replace(options, using=options.using or self._command)
        if written(options):
            return Result.of(options, self)
        with self._workspace.lock, runner.explained(None):
            self._workspace.progress.notices.clear()
            return Result(self._workspace, options, runner.perform(self._workspace, options))

    def _check_current(self, present: Versions, options: Options) -> None:
        """Refuse to build on this result's tables if a later run has replaced them in the database."""
        bases = [key(options.name, table.name) for table in COMMANDS[options.command].builds_on]
        if options.uses_loaded_sales:
            bases += [at for at in present if at[1] == SALES_LINES.name]
        for at in bases:
            if (own := (self._workspace.settled or {}).get(at)) and at in present and present[at] != own:
                remedy = "Use what that call returned" if present[at][2] == "load" else "Give each a name="
                raise InputError(f"A later `{present[at][2]}` has replaced this result in {options.db}. {remedy}.")

    def _own(self, options: Options) -> Options:
        """The options, with this result's own where they have none."""
        unset = [field.name for field in dataclasses.fields(Options) if not is_given(options, field.name)]
        return dataclasses.replace(options, **{each: getattr(self._options, each) for each in unset})
