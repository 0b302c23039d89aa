"""Exporting an analysis to a folder or a server, and telling whether it is there already."""

from collections.abc import Mapping, Sequence

from pipeline.errors import InputError
from pipeline.exporting import flat
from pipeline.exporting.folder import Folder
from pipeline.exporting.server import ServerSchema
from pipeline.results import history
from pipeline.results.schema import Table
from pipeline.results.workspace import Workspace
from pipeline.sources.files import paths
from pipeline.text import counted

Destination = Folder | ServerSchema


def is_up_to_date(workspace: Workspace, analysis: str, tables: Sequence[str], destination: Destination) -> bool:
    """Tell whether the destination has the present results, whole."""
    with workspace.reading(analysis) as catalog, workspace.engine.setting("search_path", catalog.search_path):
        plan = flat.plan_export(workspace, catalog, tables, destination.exported_tables(), {})
    return destination.is_up_to_date(plan)


def export(
    workspace: Workspace, analysis: str, tables: Sequence[str], destination: Destination, declared: Mapping[str, Table]
) -> list[str]:
    """Export these tables or, if none are named, the usual ones. Return the sentences that say what was written."""
    if not workspace.has_tables:
        raise workspace.missing_database()
    with workspace.reading(analysis) as catalog, workspace.engine.setting("search_path", catalog.search_path):
        plan = flat.plan_export(workspace, catalog, tables, destination.exported_tables(), declared)
        if isinstance(destination, Folder):
            _check_not_an_input(destination, history.source_paths(workspace.engine, catalog))
        rows = destination.write(plan)
    sizes = ", ".join(f"{table} {count:,}" for table, count in rows.items())
    return [f"Exported {counted(len(rows), 'table')} to {destination}.", f"Rows: {sizes}."]


def _check_not_an_input(folder: Folder, patterns: Sequence[str]) -> None:
    for pattern in patterns:
        if paths.would_read(pattern, f"{folder.path}/run/rules.{folder.format}"):
            raise InputError(
                f"--to: an analysis reads {pattern}, so its next run would take the export for data. "
                "Write to another folder."
            )
