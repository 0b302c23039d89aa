"""Where the lines come from: a source, or the loaded sales."""

from contextlib import AbstractContextManager

from pipeline.engines import Engine
from pipeline.results.workspace import Workspace
from pipeline.sales.lines import Lines, of_source
from pipeline.sales.loaded import reading as loaded
from pipeline.sales.roles import Roles
from pipeline.sources.source import Source


def lines(workspace: Workspace, engine: Engine, source: Source, roles: Roles) -> AbstractContextManager[Lines]:
    if not (source.is_elsewhere or source.table or source.query):
        return loaded.lines(workspace, source, roles)
    return of_source(workspace, engine, source, roles)
