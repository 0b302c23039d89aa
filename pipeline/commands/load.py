"""The `load` command, and the step that gives any command what it takes from the last load."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.affinities import AffinitiesOptions
from pipeline.commands.recommend import RecommendOptions, mined_item
from pipeline.commands.record import Command
from pipeline.commands.segment import SegmentOptions
from pipeline.commands.substitutes import SubstitutesOptions
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import Names
from pipeline.options.sales import LoadingOptions, SalesOptions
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
    example: ClassVar[str] = (
        'sales.csv --basket basket --item product --customer customer --date date --amount "quantity * price"'
    )

    @property
    def uses_loaded_sales(self) -> bool:
        return False

    def check_together(self) -> None:
        super().check_together()
        if self.layout == "attributes":
            raise InputError("--layout attributes is for records, not sales. Give that source to `rules` itself.")
        if self.is_dataframe:
            raise InputError("Sales on Spark stay there. Give the DataFrame to each command, in place of `load`.")


def complete_options(workspace: Workspace, options: Options) -> tuple[Options, int | None]:
    """Fill in any command's options from the last load. Also give the run_id of the load that it uses, or is."""
    if not (options.uses_loaded_sales or isinstance(options, LoadOptions)):
        return options, None
    from pipeline.sales.loaded import description
    from pipeline.sales.loaded.options import fill_from_load
    from pipeline.sales.loaded.repeating import restore_options

    engine = workspace.engine
    with workspace.reading(options.name) as catalog:
        if isinstance(options, LoadOptions):
            previous = description.read_description(engine, catalog, refuses_unreadable=not options.has_source)
            return restore_options(options, previous), workspace.next_run_id()
        sales = description.find_sales(engine, catalog).description
    if isinstance(options, RecommendOptions) and options.item is None:
        options = replace(options, item=mined_item(workspace, options))
    if isinstance(options, SalesOptions):
        options = fill_from_load(options, _category_options(options), sales, workspace.progress)
    return options, sales.load_id


def _category_options(options: SalesOptions) -> dict[str, Names]:
    """Give the command's own options whose column serves as the category."""
    if isinstance(options, AffinitiesOptions):
        return {"across": options.across, "within": options.within}
    if isinstance(options, SubstitutesOptions):
        return {"within": options.within}
    return {"mix": options.mix} if isinstance(options, SegmentOptions) else {}


def work(workspace: Workspace, options: LoadOptions, tuning: Blocks | None = None) -> Outcome:
    from pipeline.sales.blocks import Blocks
    from pipeline.sales.loaded.storing import store_sales
    from pipeline.sales.model import request_of

    return store_sales(request_of(workspace, workspace.engine, options), options, tuning or Blocks())


_TABLES = (SALES_LINES, SALES_ITEMS, *STORE, *LOAD)
COMMAND = Command(LoadOptions, work, summaries.load_sales, writes=_TABLES, outdates=_TABLES)
