"""`assign`"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from pipeline.clustering import schema
from pipeline.commands.record import Command
from pipeline.options.fields import LOOKUPS, option
from pipeline.options.rows import RowOptions
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class AssignOptions(RowOptions):
    """Give new rows the labels of the stored clusters. After `segment`, it reads sales lines."""

    command: ClassVar[str] = "assign"
    topic: ClassVar[str] = "Clustering any table"
    example: ClassVar[str] = '--table customers --id customer --where "recency < 30"'

    lookup: Any = option(None, LOOKUPS, "After `segment`, in place of the lookup tables that it had.")


def work(workspace: Workspace, options: AssignOptions) -> Outcome:
    from pipeline.clustering.assign import assign
    from pipeline.segmenting import assigning, settings

    with workspace.reading(options.name) as stored:
        earlier = None if options.id else settings.load(workspace.engine, stored)
    if earlier:
        given = options if options.lookup is not None else replace(options, lookup=earlier.lookups)
        return assigning.assign(workspace, source_of(given), earlier)
    return assign(workspace, source_of(options), options.id, options.missing)


COMMAND = Command(AssignOptions, work, summaries.assign, writes=(schema.ASSIGNMENTS,), builds_on=(schema.LABELS,))
