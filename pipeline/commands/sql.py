"""The `sql` command."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import INPUT_FILE, OUTPUT_FILE, SQL, choice, option
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal.summaries import Finished
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.querying.scripts import Script
    from pipeline.results.workspace import Workspace

OUTPUT_SUFFIXES = (".csv", ".parquet", ".xlsx")


@dataclass(frozen=True)
class SqlOptions(Options):
    """Ask the results a question in SQL. The database is opened read-only."""

    command: ClassVar[str] = "sql"
    topic: ClassVar[str] = "Using the results"
    example: ClassVar[str] = '"SELECT rule, confidence FROM highlights ORDER BY rank LIMIT 5"'

    query: str | None = option(None, SQL, "The SQL to run.", positional=True)
    file: str | os.PathLike[str] | None = option(None, INPUT_FILE, "A file with the SQL to run.")
    format: str = option("table", choice("table", "csv", "json"), "How to print the rows.")
    output: str | os.PathLike[str] | None = option(
        None, OUTPUT_FILE, "Write the rows to a .csv, .parquet or .xlsx file."
    )

    def check_together(self) -> None:
        if bool(self.query) == bool(self.file):
            raise InputError('Give either a query, such as "select * from rules limit 10", or --file.')
        if self.output and Path(self.output).suffix.lower() not in OUTPUT_SUFFIXES:
            raise InputError(f"--output must end in {', '.join(OUTPUT_SUFFIXES)}; got {self.output}.")
        if self.output and self.format != "table":
            raise InputError(
                "--format is for printing; the ending of --output says what kind of file to write. Give one."
            )


def script_of(options: SqlOptions) -> Script:
    """Return the SQL that the options give, or read it from their file."""
    from pipeline.querying.scripts import Script
    from pipeline.sources.conditions import user_sql

    text = user_sql.read(options.file) if options.file else options.query or ""
    output = Path(options.output) if options.output else None
    return Script(text, options.name, str(options.file or "The query"), options.format, output)


def work(workspace: Workspace, options: SqlOptions) -> Outcome:
    from pipeline.querying.scripts import print_or_write

    print_or_write(workspace, script_of(options))
    return Outcome()


def summary(finished: Finished) -> Summary:
    options = finished.run.options
    assert isinstance(options, SqlOptions)
    return [f"Wrote {options.output}."] if options.output else []


COMMAND = Command(SqlOptions, work, summary)
