"""Where the lines come from: a source, or the loaded sales."""

from contextlib import AbstractContextManager

from pipeline.engines import Engine
from pipeline.results.workspace import Workspace
from pipeline.sales.lines import Lines, of_source
from pipeline.sales.roles import Roles
from pipeline.sources.source import Source


def lines(workspace: Workspace, engine: Engine, source: Source, roles: Roles) -> AbstractContextManager[Lines]:
    return of_source(workspace, engine, source, roles)
