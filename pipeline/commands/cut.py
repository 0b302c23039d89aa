"""The command `cut`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.clustering import schema
from pipeline.commands.record import Command
from pipeline.options.rows import CutOptions, ks
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


def work(workspace: Workspace, options: CutOptions) -> Outcome:
    from pipeline.clustering.fit import ClusteringPlan
    from pipeline.clustering.run import cut

    plan = ClusteringPlan(ks=ks(options.k), height=options.height, min_size=options.min_size)
    return cut(workspace, options.name, plan)


COMMAND = Command(
    CutOptions,
    work,
    summaries.cluster,
    writes=(schema.LABELS, schema.CLUSTERS, schema.CENTROIDS, schema.SCORES, schema.SCALING, schema.SETTINGS),
    outdates=(schema.ASSIGNMENTS,),
    builds_on=(schema.MERGES,),
)
