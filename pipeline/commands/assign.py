"""`assign`"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.clustering import schema
from pipeline.commands.record import Command
from pipeline.options.rows import RowOptions
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class AssignOptions(RowOptions):
    """Give new rows the labels of the stored clusters."""

    command: ClassVar[str] = "assign"


def work(workspace: Workspace, options: AssignOptions) -> Outcome:
    from pipeline.clustering.assign import assign

    return assign(workspace, source_of(options), options.id, options.missing)


COMMAND = Command(AssignOptions, work, summaries.assign, writes=(schema.ASSIGNMENTS,), builds_on=(schema.LABELS,))
