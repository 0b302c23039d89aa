"""The command `distances`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.clustering import schema
from pipeline.commands.record import Command
from pipeline.options.rows import FeatureOptions
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class DistancesOptions(FeatureOptions):
    """Store the distance of every pair of rows."""

    command: ClassVar[str] = "distances"
    topic: ClassVar[str] = "Clustering any table"
    example: ClassVar[str] = "--table customers --id customer"

    def check_together(self) -> None:
        self.check_features()


def work(workspace: Workspace, options: DistancesOptions) -> Outcome:
    from pipeline.clustering.run import distances
    from pipeline.sources.shapes.features import feature_columns

    return distances(workspace, source_of(options), feature_columns(options), options.scale, options.distance)


COMMAND = Command(DistancesOptions, work, summaries.distances, writes=(schema.DISTANCES,))
