"""The `load` command."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.sales import LoadingOptions
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sales.schema import LOAD, SALES_ITEMS, SALES_LINES, STORE

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace
    from pipeline.sales.blocks import Blocks


@dataclass(frozen=True)
class LoadOptions(LoadingOptions):
    """Store the sales, so that the other commands need no source. Run it again to read what has changed."""

    command: ClassVar[str] = "load"
    topic: ClassVar[str] = "Start here"
    example: ClassVar[str] = "sales.csv"

    @property
    def uses_loaded_sales(self) -> bool:
        return False

    def check_together(self) -> None:
        super().check_together()
        if self.layout == "attributes":
            raise InputError("--layout attributes is for records, not sales. Give that source to `rules` itself.")
        if self.is_dataframe:
            raise InputError("Sales on Spark stay there. Give the DataFrame to each command, in place of `load`.")


def work(workspace: Workspace, options: LoadOptions, tuning: Blocks | None = None) -> Outcome:
    from pipeline.sales.blocks import Blocks
    from pipeline.sales.loaded.storing import store_sales
    from pipeline.sales.model import request_of

    return store_sales(request_of(workspace, workspace.engine, options), options, tuning or Blocks())


_TABLES = (SALES_LINES, SALES_ITEMS, *STORE, *LOAD)
COMMAND = Command(LoadOptions, work, summaries.load_sales, writes=_TABLES, outdates=_TABLES)
