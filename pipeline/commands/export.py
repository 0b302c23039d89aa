"""`export`"""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline import store
from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import FILE, Kind, Names, choice, names, option, text
from pipeline.results.runs import Outcome
from pipeline.sources.source import located

if TYPE_CHECKING:
    from pipeline.exporting.run import ExportRequest
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class ExportOptions(Options):
    """Copy the results, as flat tables, to PostgreSQL, a folder or S3."""

    command: ClassVar[str] = "export"
    topic: ClassVar[str] = "Using the results"
    example: ClassVar[str] = "--to exported"

    to: str | os.PathLike[str] | None = option(
        None,
        Kind("PLACE", "a folder or an address", FILE.convert),
        "A postgresql:// URL, a folder or an s3:// address.",
    )
    schema: str | None = option(
        None,
        text("NAME", "a name with no / in it", lambda value: "/" not in value and value.strip(".")),
        "PostgreSQL's schema, or a folder within --to. [default: in PostgreSQL, basketry or basketry_NAME]",
    )
    tables: Names = option(
        None,
        Kind("TABLE[,TABLE]", "table names, with commas between", names),
        "The tables to export. [default: all but sales_lines, transactions and points]",
    )
    format: str = option("parquet", choice("parquet", "csv"), "The kind of files.")

    def check_together(self) -> None:
        if not self.to:
            raise InputError("Say where the tables go, with --to: a postgresql:// URL, a folder or an s3:// address.")
        if (place := located(self.to)).addresses:
            raise InputError("--to takes a postgresql:// URL, a folder or an s3:// address.")
        if place.postgres and self.format != "parquet":
            raise InputError("--format is for files. Leave it out for PostgreSQL.")


def _wanted(options: ExportOptions) -> ExportRequest:
    from pipeline.exporting.run import ExportRequest

    place, own = located(options.to), "basketry" if options.name == "main" else f"basketry_{options.name.lower()}"
    folder = "/".join(filter(None, [store.absolute(place.paths[0]).rstrip("/"), options.schema])) if place.paths else ""
    return ExportRequest(
        options.name, names(options.tables), place.postgres, folder, options.schema or own, options.format
    )


def work(workspace: Workspace, options: ExportOptions) -> Outcome:
    from pipeline.commands import COMMANDS
    from pipeline.exporting.run import export

    declared = {table.name: table for command in COMMANDS.values() for table in command.writes}
    return Outcome(remarks=export(workspace, _wanted(options), declared))


def is_delivered(workspace: Workspace, options: ExportOptions) -> bool:
    from pipeline.exporting.run import is_there

    return is_there(workspace, _wanted(options))


COMMAND = Command(ExportOptions, work, lambda finished: [], is_delivered=is_delivered)
