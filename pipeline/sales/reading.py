"""Opens the tables that a command on sales reads: its lines, and any other table that an option names."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sales.lines import Lines, open_source_lines
from pipeline.sales.loaded.reading import open_loaded_lines
from pipeline.sales.roles import Roles
from pipeline.sources.columns import Needs, SourceTable
from pipeline.sources.reader import read
from pipeline.sources.source import Source


def open_lines(workspace: Workspace, engine: Engine, source: Source, roles: Roles) -> AbstractContextManager[Lines]:
    """Open the source's lines, or those of the loaded sales if the source names nothing."""
    if source.is_elsewhere or source.table or source.query:
        return open_source_lines(workspace, engine, source, roles)
    return open_loaded_lines(workspace, source, roles)


@contextmanager
def open_option_table(workspace: Workspace, option: str, source: Source, needs: Needs) -> Iterator[SourceTable]:
    """Open the table that an option names. Any input error within the block is blamed on that option."""
    try:
        with read(workspace, source, needs) as table:
            yield table
    except InputError as error:
        raise InputError(f"{option}: {error}") from error
