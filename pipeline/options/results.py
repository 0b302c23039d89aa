"""The options of the commands that only read results."""

import os
from dataclasses import dataclass
from typing import ClassVar

from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import FILE, SQL, choice, option


@dataclass(frozen=True)
class SqlOptions(Options):
    """Ask the results a question in SQL. The database is opened read-only."""

    command: ClassVar[str] = "sql"

    query: str | None = option(None, SQL, "The SQL to run.", positional=True)
    file: str | os.PathLike[str] | None = option(None, FILE, "A file with the SQL to run.")
    format: str = option("table", choice("table", "csv", "json"), "How to print the rows.")

    def check_together(self) -> None:
        if bool(self.query) == bool(self.file):
            raise InputError('Give either a query, such as "select * from rules limit 10", or --file.')
