"""`sql`"""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import (
    FILE,
    SQL,
    choice,
    option,
)
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace

EXPORTS = (".csv", ".parquet", ".xlsx")


@dataclass(frozen=True)
class SqlOptions(Options):
    """Ask the results a question in SQL. The database is opened read-only."""

    command: ClassVar[str] = "sql"
    topic: ClassVar[str] = "Using the results"
    example: ClassVar[str] = '"SELECT rule, confidence FROM highlights ORDER BY rank LIMIT 5"'

    query: str | None = option(None, SQL, "The SQL to run.", positional=True)
    file: str | os.PathLike[str] | None = option(None, FILE, "A file with the SQL to run.")
    format: str = option("table", choice("table", "csv", "json"), "How to print the rows.")
    output: str | os.PathLike[str] | None = option(None, FILE, "Write the rows to a .csv, .parquet or .xlsx file.")

    def check_together(self) -> None:
        if bool(self.query) == bool(self.file):
            raise InputError('Give either a query, such as "select * from rules limit 10", or --file.')
        if self.output and Path(self.output).suffix.lower() not in EXPORTS:
            raise InputError(f"--output must end in {', '.join(EXPORTS)}; got {self.output}.")
        if self.output and self.format != "table":
            raise InputError(
                "--format is for printing; the ending of --output says what kind of file to write. Give one."
            )


def work(workspace: Workspace, options: SqlOptions) -> Outcome:
    from pipeline.querying.answers import Question, answer
    from pipeline.sources.conditions import user_sql

    text = user_sql.read(options.file) if options.file else options.query or ""
    output = Path(options.output) if options.output else None
    answer(workspace, Question(text, options.name, str(options.file or "The query"), options.format, output))
    return Outcome()


COMMAND = Command(SqlOptions, work, summaries.written)
