"""The options of the commands that read results, and of jobs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import FILE, SQL, choice, option

EXPORTS = (".csv", ".parquet", ".xlsx")


@dataclass(frozen=True)
class SqlOptions(Options):
    """Ask the results a question in SQL. The database is opened read-only."""

    command: ClassVar[str] = "sql"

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


@dataclass(frozen=True)
class ReportOptions(Options):
    """Write the results as one HTML file that opens with no network."""

    command: ClassVar[str] = "report"

    output: str | os.PathLike[str] = option("report.html", FILE, "The file to write.")

    def check_together(self) -> None:
        if Path(self.output).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--output must end in .html; got {self.output}.")


@dataclass(frozen=True)
class RunOptions(Options):
    """Run the steps of a job file, and publish all of them or none. Options given here override the file's own."""

    command: ClassVar[str] = "run"

    job: str | os.PathLike[str] | None = option(None, FILE, "The job file.", positional=True)
    deps: str | os.PathLike[str] | None = option(None, FILE, "Write a file that tells make when to run the job again.")

    def check_together(self) -> None:
        if not self.job:
            raise InputError("Name the job file, as in `basketry run nightly.toml`.")
        if self.deps and Path(self.deps).suffix not in (".d", ".mk"):
            raise InputError(f"--deps must end in .d or .mk; got {self.deps}.")
