"""The command `assign`."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from pipeline.clustering import schema
from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.fields import LOOKUPS, Names, names, option
from pipeline.options.rows import RowOptions
from pipeline.options.sales import DATE, TRUSTED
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
    as_of: str | datetime.date | None = option(
        None,
        DATE,
        "After `segment`, keep the lines up to this day. [default: the last date, or the segments' if later]",
    )
    trust: Names = option(None, TRUSTED, "After `segment`, take --basket or --amount as it is, though it looks wrong.")

    @property
    def uses_loaded_sales(self) -> bool:
        return not (self.has_source or self.id)


def work(workspace: Workspace, options: AssignOptions) -> Outcome:
    from pipeline.clustering.assign import assign
    from pipeline.sales.model import Request
    from pipeline.segmenting import settings
    from pipeline.segmenting.assign import assign_customers

    with workspace.reading(options.name) as stored:
        earlier = None if options.id else settings.load(workspace.engine, stored)
    if earlier:
        # The loaded sales have their lookup tables' columns already.
        has_lookups = options.lookup is not None or options.uses_loaded_sales
        source = source_of(options if has_lookups else replace(options, lookup=earlier.lookups))
        as_of = datetime.date.fromisoformat(str(options.as_of)) if options.as_of else None
        roles = earlier.roles(as_of, names(options.trust))
        return assign_customers(Request(workspace, workspace.engine, source, roles), earlier)
    if options.as_of or options.trust:
        raise InputError(
            "--as-of and --trust are for sales lines, after `segment`. Leave them out for rows of features."
        )
    return assign(workspace, source_of(options), options.id, options.missing)


COMMAND = Command(AssignOptions, work, summaries.assign, writes=(schema.ASSIGNMENTS,), builds_on=(schema.LABELS,))
