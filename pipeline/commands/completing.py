"""Fills in the options that a command was not given: from the last load, or from its source's columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pipeline.commands.affinities import AffinitiesOptions
from pipeline.commands.load import LoadOptions
from pipeline.commands.recommend import RecommendOptions, mined_item
from pipeline.commands.segment import SegmentOptions
from pipeline.commands.substitutes import SubstitutesOptions
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import Names
from pipeline.options.sales import EngineOptions, SalesOptions
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import FILENAME
from pipeline.sources.source import source_of
from pipeline.text import fold


class Completed(NamedTuple):
    options: Options
    # The run_id of the load that the command uses, or is.
    load_id: int | None = None
    # Sentences that say what was found in the source.
    remarks: Sequence[str] = ()


def complete_options(workspace: Workspace, options: Options) -> Completed:
    if isinstance(options, LoadOptions):
        return _complete_load(workspace, options)._replace(load_id=workspace.next_run_id())
    if options.uses_loaded_sales:
        return _from_load(workspace, options)
    is_on_spark = isinstance(options, EngineOptions) and options.is_on_spark
    if isinstance(options, SalesOptions) and options.has_source and options.lacking_roles and not is_on_spark:
        return _from_source(workspace, options)
    return Completed(options)


def _complete_load(workspace: Workspace, options: LoadOptions) -> Completed:
    """Repeat the last load, or else find the roles that are not given."""
    from pipeline.sales.loaded import description, repeating

    with workspace.reading(options.name) as catalog:
        previous = description.read_description(workspace.engine, catalog, refuses_unreadable=not options.has_source)
    if not (previous or options.has_source):
        raise InputError("No sales are loaded yet. Name a source, as in: basketry load sales.csv")
    if previous and repeating.is_repeat(options, previous):
        restored = repeating.restore_options(options, previous)
        if not options.has_source or _has_column(workspace, restored, previous.roles["basket"][0]):
            return _from_source(workspace, restored) if restored.lacking_roles else Completed(restored)
    return _from_source(workspace, options)


def _has_column(workspace: Workspace, options: LoadOptions, column: str) -> bool:
    """Whether the files still have this column. If not, another kind of export has been saved under their name."""
    from pipeline.sources.reader import columns_of

    source = source_of(options)
    if not source.paths or source.query or options.layout != "long" or column == FILENAME:
        return True
    with workspace.progress.muted():
        return fold(column) in map(fold, columns_of(workspace, source))


def _from_source(workspace: Workspace, options: SalesOptions) -> Completed:
    from pipeline.sales.detection.options import complete

    options, remarks = complete(workspace, options)
    return Completed(options, remarks=remarks)


def _from_load(workspace: Workspace, options: Options) -> Completed:
    from pipeline.sales.loaded import description
    from pipeline.sales.loaded.options import fill_from_load

    with workspace.reading(options.name) as catalog:
        sales = description.find_sales(workspace.engine, catalog).description
    if isinstance(options, RecommendOptions) and options.item is None:
        options = replace(options, item=mined_item(workspace, options))
    if isinstance(options, SalesOptions):
        options = fill_from_load(options, _category_options(options), sales, workspace.progress)
    return Completed(options, sales.load_id)


def _category_options(options: SalesOptions) -> dict[str, Names]:
    """Give the command's own options whose column serves as the category."""
    if isinstance(options, AffinitiesOptions):
        return {"across": options.across, "within": options.within}
    if isinstance(options, SubstitutesOptions):
        return {"within": options.within}
    return {"mix": options.mix} if isinstance(options, SegmentOptions) else {}
