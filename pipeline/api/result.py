"""What a Python function returns."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self

from pipeline.api import runner
from pipeline.commands import COMMANDS, tables_built_on, tables_written
from pipeline.commands.assign import AssignOptions
from pipeline.commands.compare import Comparable, CompareOptions
from pipeline.commands.export import ExportOptions
from pipeline.commands.recommend import RecommendOptions
from pipeline.commands.report import ReportOptions
from pipeline.commands.running import run_command
from pipeline.commands.sql import SqlOptions, script_of
from pipeline.engines import failures
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.rows import CutOptions
from pipeline.progress import Progress
from pipeline.querying import scripts
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal import text
from pipeline.results.database import key_of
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


def _method(options_class: Callable[P, Options]) -> Callable[Concatenate[Result, P], Result]:
    """Make the method of `Result` that runs a command on its tables."""

    def method(self: Result, /, *args: P.args, **kwargs: P.kwargs) -> Result:
        return self._run_next(options_class(*args, **kwargs))

    method.__doc__ = options_class.__doc__
    return method


class Result(Comparable):
    """An analysis. Each of its tables is an attribute, as a Polars frame: `result.rules`, `result.labels`.

    The tables that its command wrote stay as they were when it finished, whatever later runs do to the database.
    """

    cut = _method(CutOptions)
    assign = _method(AssignOptions)
    recommend = _method(RecommendOptions)
    compare = _method(CompareOptions)

    def __init__(self, workspace: Workspace, options: Options, run: Run | None) -> None:
        """Wrap a finished run. With no run, the result shows the stored tables of a job that was not needed."""
        self._workspace = workspace
        with failures.system_errors(None):
            self._summary: Summary = runner.summarise(workspace, run) if run else [runner.UNCHANGED]
            workspace.pin_versions()
        self._options = Options(**options.common_options)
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
        """Run a command, and return its result. It builds on the tables of `parent`, if there is one."""
        with runner.session([options], Progress()) as workspace:
            if parent and options.db:
                parent._check_current(workspace.versions(), options)
            elif parent:
                with parent._workspace.lock:
                    workspace.inherit(parent._workspace)
            run = run_command(workspace, options)
        return cls(workspace, options, run)

    def sql(self, query: str, **frames: object) -> pl.DataFrame:
        """Ask the tables a question. Each of `frames` is a further table, under its keyword."""
        with self._engine_in_use(), ExitStack() as stack:
            for table, frame in frames.items():
                stack.enter_context(scripts.temporary_table(self._workspace, table, frame))
            return scripts.last_frame(self._workspace, script_of(SqlOptions(query, name=self._options.name)))

    def report(self, output: str | os.PathLike[str] = "report.html") -> Path:
        """Write the HTML report, and return its path."""
        with self._engine_in_use():
            run_command(self._workspace, self._own(ReportOptions(output=output)))
            self._workspace.publish()
            self._workspace.finish()
        return Path(output)

    def export(self, to: str | os.PathLike[str], **options: Any) -> None:
        """Copy the tables to PostgreSQL, a folder or S3, as `pipeline.export` does."""
        with self._engine_in_use():
            run_command(self._workspace, self._own(ExportOptions(to=to, **options)))

    def recommender(self) -> Recommender:
        """Load what `affinities` learnt, and return a function from a basket's items to suggestions."""
        from pipeline.recommending.recommender import Recommender

        with self._engine_in_use(), self._workspace.reading(self._options.name) as catalog:
            return Recommender(self._workspace.engine, catalog)

    @property
    def plot(self) -> Plots:
        """The report's charts, one by one."""
        from pipeline.reporting.charts.plots import Plots

        return Plots(self._workspace, self._options.name)

    def __getattr__(self, table: str) -> pl.DataFrame:
        """Fetch one of the tables as a frame, and keep it for the next time."""
        if table == "runs" or any(table == each.name for command in COMMANDS.values() for each in command.writes):
            with self._engine_in_use(), self._workspace.reading(self._options.name) as catalog:
                if catalog.has(table) or table in catalog.replaced:
                    order = sql("ORDER BY rule_id") if table == "rules" else sql("")
                    query = sql("FROM $table $order", table=catalog.require(table, ""), order=order)
                    setattr(self, table, frame := self._workspace.engine.frame(query))
                    return frame
        raise AttributeError(f"This result has no table or method {table!r}.")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(entry.table for entry in self._workspace.staged.values())})

    def __repr__(self) -> str:
        return text.text(self._summary)

    def _repr_html_(self) -> str:
        from pipeline.reporting.html.notebook import summary_html

        return summary_html(self._summary)

    def _origin(self) -> tuple[Workspace, str, str]:
        return self._workspace, self._options.name, self._command

    def _run_next(self, options: Options) -> Result:
        """Run a command that builds on this result, and return a new result."""
        if options.db or options.name != Options.name:
            raise InputError("A result's methods use its own db and name. For others, call the function in `pipeline`.")
        options = self._own(options)
        is_mined = self._command in ("rules", "affinities")
        if isinstance(options, RecommendOptions | CompareOptions) and is_mined and not options.is_standalone:
            options = dataclasses.replace(options, using=options.using or self._command)
        if tables_written(options):
            return Result.of(options, self)
        with self._engine_in_use():
            self._workspace.progress.notices.clear()
            return Result(self._workspace, options, run_command(self._workspace, options))

    def _check_current(self, current: Versions, options: Options) -> None:
        """Refuse to build on this result's tables if a later run has replaced them in the database."""
        bases = [key_of(options.name, table) for table in tables_built_on(options)]
        if options.uses_loaded_sales:
            bases += [(schema, table) for schema, table in current if table == SALES_LINES.name]
        pinned = self._workspace.pinned_versions or {}
        for base in bases:
            if base in pinned and base in current and current[base] != pinned[base]:
                command = current[base].command
                remedy = "Use what that call returned" if command == "load" else "Give each a name="
                raise InputError(f"A later `{command}` has replaced this result in {options.db}. {remedy}.")

    def _own(self, options: Options) -> Options:
        """Fill in the options of every command that were not given, such as `db`, from this result's."""
        return dataclasses.replace(options, **self._options.common_options | options.common_options)

    @contextmanager
    def _engine_in_use(self) -> Iterator[None]:
        """Keep other threads off the engine within the block, and explain what the system refuses."""
        with self._workspace.lock, failures.system_errors(None):
            yield
