"""The command `cluster`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.clustering import schema
from pipeline.commands import cut
from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options import fields
from pipeline.options.fields import COLUMN, SWITCH, choice, option, whole
from pipeline.options.rows import EUCLIDEAN_METHODS, CutOptions, FeatureOptions, ks
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.segmenting.schema import SEGMENT_TABLES
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace

_FEATURE_OPTIONS = ("id", "features", "scale", "distance", "missing", "categorical", "asymmetric")


@dataclass(frozen=True)
class ClusterOptions(CutOptions, FeatureOptions):
    """Group similar rows, by k-means, k-medoids or a tree."""

    command: ClassVar[str] = "cluster"
    topic: ClassVar[str] = "Clustering any table"
    example: ClassVar[str] = "--table customers --id customer --scale log --method ward --k 2..6"

    method: str = option(
        "kmeans",
        choice("kmeans", "kmedoids", "single", "complete", "average", "centroid", "ward"),
        "k-means, k-medoids, or a tree's linkage.",
    )
    precomputed: bool = option(False, SWITCH, "The source has the rows' distances, and not their features.")
    seed: int = option(0, whole(0), "The seed of the starts and samples.")
    restarts: int | None = option(None, whole(1), "Starts to try. [default: 10; for k-means on up to 1,000 rows, 25]")
    max_iterations: int = option(1000, whole(1), "The most k-means passes from one start.")
    init: str = option("kmeans++", choice("kmeans++", "random-partition"), "How k-means starts.")
    init_labels: str | None = option(None, COLUMN, "A column of labels for k-means to start from.")

    def check_together(self) -> None:
        self.check_features()
        others = "use --method kmedoids, single, complete or average"
        if self.precomputed and self.method in EUCLIDEAN_METHODS:
            raise InputError(f"--method {self.method} needs coordinates. With --precomputed, {others}.")
        for each in _FEATURE_OPTIONS:
            if self.precomputed and fields.is_given(self, each):
                raise InputError(f"--precomputed reads distances, so {fields.flag(each)} has no use. Leave it out.")
        if self.method in EUCLIDEAN_METHODS and self.distance != "euclidean":
            raise InputError(f"--method {self.method} takes only --distance euclidean. For {self.distance}, {others}.")
        if self.method != "kmeans" and (self.init_labels or self.init != "kmeans++"):
            raise InputError(f"--init and --init-labels are for k-means, and not for --method {self.method}.")
        if self.restarts and not self.method.startswith("k"):
            raise InputError(f"--restarts is for k-means and k-medoids. --method {self.method} has no start.")
        if self.method.startswith("k") and self.height is not None:
            raise InputError(
                f"--height cuts a tree, and {self.method} makes none. Use --k, or a --method such as ward."
            )
        if self.init_labels and ((self.restarts or 1) > 1 or self.init != "kmeans++"):
            raise InputError("--init-labels is the one start that k-means takes. Leave out --init and --restarts.")
        if not self.init_labels:
            super().check_together()


def work(workspace: Workspace, options: ClusterOptions) -> Outcome:
    from pipeline.clustering.fit import ClusteringPlan
    from pipeline.clustering.model import PRECOMPUTED
    from pipeline.clustering.partitioning.kmeans import KMeansSettings
    from pipeline.clustering.run import cluster
    from pipeline.segmenting import carry_over, settings
    from pipeline.sources.shapes.features import feature_columns

    with workspace.reading(options.name) as stored:
        segments = settings.load(workspace.engine, stored)
    if segments:
        remedy = "To drop them, first run `basketry segment` with --afresh."
        carry_over.announce_replacement(workspace, segments, "`cluster` writes the same tables", remedy)
    plan = ClusteringPlan(
        method=options.method,
        distance=PRECOMPUTED if options.precomputed else options.distance,
        scale=options.scale,
        ks=ks(options.k),
        height=options.height,
        min_size=options.min_size,
        seed=options.seed,
        kmeans=KMeansSettings(options.init, options.restarts, options.max_iterations),
    )
    return cluster(workspace, source_of(options), feature_columns(options, options.init_labels), plan)


COMMAND = Command(
    ClusterOptions,
    work,
    summaries.cluster,
    writes=(*cut.COMMAND.writes, schema.POINTS, schema.MERGES),
    outdates=(schema.MERGES, schema.ASSIGNMENTS, *SEGMENT_TABLES),
)
