"""`cluster`"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.clustering import schema
from pipeline.commands import cut
from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options import fields
from pipeline.options.fields import (
    COLUMN,
    choice,
    option,
    whole,
)
from pipeline.options.rows import EUCLIDEAN_METHODS, CutOptions, FeatureOptions, ks
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class ClusterOptions(CutOptions, FeatureOptions):
    """Group similar rows, by k-means or by a tree."""

    command: ClassVar[str] = "cluster"

    method: str = option(
        "kmeans", choice("kmeans", "single", "complete", "average", "centroid", "ward"), "k-means, or a tree's linkage."
    )
    seed: int = option(0, whole(0), "The seed of the starts and samples.")
    restarts: int | None = option(None, whole(1), "k-means starts to try. [default: 10; 25 up to 1,000 rows]")
    max_iterations: int = option(1000, whole(1), "The most k-means passes from one start.")
    init: str = option("kmeans++", choice("kmeans++", "random-partition"), "How k-means starts.")
    init_labels: str | None = option(None, COLUMN, "A column of labels for k-means to start from.")

    def check_together(self) -> None:
        if self.method in EUCLIDEAN_METHODS and self.distance != "euclidean":
            raise InputError(
                f"--method {self.method} takes only --distance euclidean. "
                f"For {self.distance}, use --method single, complete or average."
            )
        if self.method != "kmeans" and (self.init_labels or self.restarts or self.init != "kmeans++"):
            raise InputError(
                f"--init, --init-labels and --restarts are for k-means. --method {self.method} has no start."
            )
        if self.method == "kmeans" and self.height is not None:
            raise InputError("--height cuts a tree, and k-means makes none. Use --k, or a --method such as ward.")
        if self.init_labels and ((self.restarts or 1) > 1 or self.init != "kmeans++"):
            raise InputError("--init-labels is the one start that k-means takes. Leave out --init and --restarts.")
        if not self.init_labels:
            super().check_together()


def work(workspace: Workspace, options: ClusterOptions) -> Outcome:
    from pipeline.clustering.fit import Plan
    from pipeline.clustering.kmeans import Starts
    from pipeline.clustering.run import cluster
    from pipeline.sources.shapes.features import Measured

    columns = Measured(options.id, fields.names(options.features), options.missing, options.init_labels)
    starts = Starts(options.init, options.restarts, options.max_iterations)
    plan = Plan(options.method, options.distance, ks(options.k), options.height, options.seed, starts)
    return cluster(workspace, source_of(options), columns, options.scale, plan)


COMMAND = Command(
    ClusterOptions,
    work,
    summaries.cluster,
    writes=(*cut.COMMAND.writes, schema.POINTS, schema.MERGES),
    outdates=(schema.MERGES, schema.ASSIGNMENTS),
)
