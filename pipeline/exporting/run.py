"""Where an export goes, whether it is there already, and sending it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline import store
from pipeline.engines import postgres
from pipeline.errors import InputError
from pipeline.exporting import files, flat, server
from pipeline.querying.answers import latest_patterns
from pipeline.results.catalog import Catalog
from pipeline.results.schema import Table
from pipeline.results.workspace import Workspace
from pipeline.sources.files import paths
from pipeline.text import counted


@dataclass(frozen=True)
class ExportRequest:
    analysis: str
    tables: Sequence[str]
    # One of these two. A folder may be at S3.
    postgres: str | None
    folder: str
    schema: str
    format: str


def is_there(workspace: Workspace, wanted: ExportRequest) -> bool:
    with workspace.reading(wanted.analysis) as stored, workspace.engine.setting("search_path", stored.search_path):
        found = _planned(workspace, stored, wanted, {})
    if wanted.postgres:
        return server.is_there(workspace.engine, wanted.postgres, wanted.schema, found)
    return files.is_there(wanted.folder, found, wanted.format)


def export(workspace: Workspace, wanted: ExportRequest, declared: Mapping[str, Table]) -> list[str]:
    """What was written, in words."""
    if not workspace.has_tables:
        raise InputError(f"There is no database {workspace.db}. Run `basketry rules` first, or name one with --db.")
    engine, folder = workspace.engine, wanted.folder
    with workspace.reading(wanted.analysis) as stored, engine.setting("search_path", stored.search_path):
        found = _planned(workspace, stored, wanted, declared)
        if wanted.postgres:
            rows = server.write(engine, wanted.postgres, wanted.schema, found)
            place = f"the schema {wanted.schema} of {postgres.described(wanted.postgres)}"
        else:
            for each in latest_patterns(workspace, stored):
                if paths.takes_in(each, f"{folder}/run/rules.{wanted.format}"):
                    raise InputError(
                        f"--to: an analysis reads {each}, so its next run would take the export for data. "
                        "Write to another folder."
                    )
            rows = files.write(engine, folder, found, wanted.format)
            place = (
                f"{folder}, where {files.MANIFEST} names them" if store.is_remote(folder) else f"{folder}/{files.LINK}"
            )
    sizes = ", ".join(f"{table} {count:,}" for table, count in rows.items())
    return [f"Exported {counted(len(rows), 'table')} to {place}.", f"Rows: {sizes}."]


def _planned(
    workspace: Workspace, stored: Catalog, wanted: ExportRequest, declared: Mapping[str, Table]
) -> flat.Export:
    if wanted.postgres:
        there = server.exported(workspace.engine, wanted.postgres, wanted.schema)
    else:
        there = files.exported(wanted.folder)
    return flat.planned(workspace, stored, wanted.tables, there, declared)
