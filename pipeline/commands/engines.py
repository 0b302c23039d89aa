"""The engine that a command's options ask for."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from pipeline.options.sales import EngineOptions

if TYPE_CHECKING:
    from pipeline.engines import Engine
    from pipeline.results.workspace import Workspace


def open_engine(workspace: Workspace, options: EngineOptions) -> AbstractContextManager[Engine]:
    if not options.is_on_spark:
        return nullcontext(workspace.engine)
    from pipeline.engines.spark_session import open_spark

    frame = options.source if options.is_dataframe else None
    return open_spark(options.spark, frame, workspace.engine, needs_catalog=bool(options.table))
