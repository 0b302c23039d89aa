"""The `export` command."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline import store
from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import Kind, Names, Resource, choice, names, option, path, text
from pipeline.results.runs import Outcome
from pipeline.sources.source import parse_source
from pipeline.text import counted

if TYPE_CHECKING:
    from pipeline.exporting.folder import Folder
    from pipeline.exporting.server import ServerSchema
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class ExportOptions(Options):
    """Copy the results, as flat tables, to PostgreSQL, a folder or S3."""

    command: ClassVar[str] = "export"
    topic: ClassVar[str] = "Using the results"
    example: ClassVar[str] = "--to exported"

    to: str | os.PathLike[str] | None = option(
        None,
        path("PLACE", "a folder or an address", Resource.DESTINATION),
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

    @property
    def named_tables(self) -> list[tuple[str, str]]:
        # These two are not stored. An export makes them from the rules and the sequences.
        return [("", table) for table in names(self.tables) if table not in ("rule_items", "sequence_items")]

    def check_together(self) -> None:
        if not self.to:
            raise InputError("Say where the tables go, with --to: a postgresql:// URL, a folder or an s3:// address.")
        if (place := parse_source(self.to)).addresses:
            raise InputError("--to takes a postgresql:// URL, a folder or an s3:// address.")
        if place.postgres and self.format != "parquet":
            raise InputError("--format is for files. Leave it out for PostgreSQL.")


def _destination(workspace: Workspace, options: ExportOptions) -> Folder | ServerSchema:
    from pipeline.exporting.folder import Folder
    from pipeline.exporting.server import ServerSchema

    place = parse_source(options.to)
    if place.postgres:
        default = "basketry" if options.name == "main" else f"basketry_{options.name.lower()}"
        return ServerSchema(workspace.engine, place.postgres, options.schema or default)
    folder = "/".join(filter(None, [store.absolute(place.paths[0]).rstrip("/"), options.schema]))
    return Folder(workspace.engine, folder, options.format)


def work(workspace: Workspace, options: ExportOptions) -> Outcome:
    from pipeline.commands import COMMANDS
    from pipeline.exporting.flat import plan_export
    from pipeline.exporting.folder import Folder

    declared = {table.name: table for command in COMMANDS.values() for table in command.writes}
    destination = _destination(workspace, options)
    if not workspace.has_tables:
        raise workspace.missing_database()
    with workspace.reading(options.name) as catalog, workspace.engine.setting("search_path", catalog.search_path):
        plan = plan_export(workspace, catalog, names(options.tables), destination.exported_tables(), declared)
        if isinstance(destination, Folder):
            destination.check_not_an_input(catalog)
        rows = destination.write(plan)
    sizes = ", ".join(f"{table} {count:,}" for table, count in rows.items())
    return Outcome(remarks=[f"Exported {counted(len(rows), 'table')} to {destination}.", f"Rows: {sizes}."])


def is_exported(workspace: Workspace, options: ExportOptions) -> bool:
    """Tell whether the destination has the present results, whole."""
    from pipeline.exporting.flat import plan_export

    destination = _destination(workspace, options)
    with workspace.reading(options.name) as catalog, workspace.engine.setting("search_path", catalog.search_path):
        plan = plan_export(workspace, catalog, names(options.tables), destination.exported_tables(), {})
    return destination.is_up_to_date(plan)


COMMAND = Command(ExportOptions, work, lambda finished: [], is_exported=is_exported)
