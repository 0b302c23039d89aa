"""What a Python function returns."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from pipeline.api import queries, runner
from pipeline.options import DEFAULT_DB, Options, SourceOptions, SqlOptions
from pipeline.progress import Progress
from pipeline.reporting import plain, summaries
from pipeline.results.runs import Run
from pipeline.results.tables import TABLES
from pipeline.results.workspace import Workspace
from pipeline.statements import sql

if TYPE_CHECKING:
    import polars as pl


class Result:
    """An analysis. Each of its tables is an attribute, as a Polars frame: `result.rules`, `result.labels`.

    The tables that the command wrote stay as they were when it finished, whatever later runs do to the database.
    """

    def __init__(self, workspace: Workspace, run: Run) -> None:
        self._workspace = workspace
        self._run = run

    @classmethod
    def of(cls, options: Options) -> Result:
        if isinstance(options, SourceOptions) and options.source is None and not options.db:
            options = dataclasses.replace(options, db=DEFAULT_DB) if options.has_source else options
        db = runner.locate(options.db) if options.db else None
        with runner.session(db, [options], Progress(options.quiet, options.show_sql)) as workspace:
            run = runner.perform(workspace, options)
        # The source may be a large frame, which a result should not keep alive.
        return cls(workspace, dataclasses.replace(run, options=dataclasses.replace(options, source=None)) if isinstance(options, SourceOptions) else run)

    @property
    def notices(self) -> list[str]:
        """What the run had to say about its input or its result."""
        return list(self._workspace.progress.notices)

    def sql(self, query: str) -> pl.DataFrame:
        """Ask the tables a question."""
        return queries.frame(self._workspace, SqlOptions(query, name=self._run.options.name))

    def __getattr__(self, table: str) -> pl.DataFrame:
        if table in TABLES:
            with self._workspace.reading(self._run.options.name) as visible:
                if visible.has(table):
                    frame = self._workspace.engine.frame(sql("SELECT * FROM $table", table=visible[table]))
                    setattr(self, table, frame)
                    return frame
        raise AttributeError(f"This result has no table or method {table!r}.")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(entry.table for entry in self._workspace.staged.values())})

    def __repr__(self) -> str:
        return plain.text(summaries.summarise(self._workspace, self._run))
