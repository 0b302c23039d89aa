"""Stages the tables of `segment`."""

from collections.abc import Mapping

from pipeline.clustering import output, scores
from pipeline.clustering.fit import ClusteringResult
from pipeline.clustering.kernels import products
from pipeline.clustering.output import Stager
from pipeline.engines import WorkingTable
from pipeline.errors import InputError
from pipeline.segmenting import naming, schema
from pipeline.segmenting.features import CustomerDataset
from pipeline.segmenting.sampling import PRINCIPAL_COMPONENTS
from pipeline.segmenting.selection import Segmentation
from pipeline.segmenting.summaries import SegmentStatistics
from pipeline.statements import load, sql, stacked
from pipeline.text import counted

# `points` is for charts. With many categories it has fewer customers, so that it holds no more values than this.
_MAX_STORED_VALUES = 2_000_000


def stage_clusters(stager: Stager, dataset: CustomerDataset, segmentation: Segmentation) -> None:
    """Stages the tables that `cluster` writes too."""
    scored, features = segmentation.scored, len(dataset.points)
    labelings, silhouettes = [each.labels for each in scored], [each.silhouette for each in scored]
    # The search saw only the principal components, and the stored silhouette is of all the features.
    if features > PRINCIPAL_COMPONENTS:
        with products.single_threaded():
            silhouettes = scores.silhouettes(dataset.pairwise, labelings, dataset.model.seed)
    chosen = [each.k for each in scored].index(segmentation.chosen.k)
    result = ClusteringResult(labelings, silhouettes, chosen, stabilities=[each.stability for each in scored])
    max_points = min(output.MAX_POINTS, _MAX_STORED_VALUES // features)
    output.stage_model(stager, dataset, result, max_points)
    output.stage_clusters(stager, dataset, result, segmentation.numbers)


def stage_profiles(stager: Stager, statistics: SegmentStatistics, traits: WorkingTable | None) -> list[str]:
    """Stages `profiles`, from --mix and --profile. Returns a remark on how many customers the latter covers."""
    parts, remarks, members = [], [], statistics.members
    if statistics.profiles:
        parts.append(sql("FROM $profiles", profiles=statistics.profiles))
    if traits:
        query = "SELECT count(DISTINCT id), min(customer) FROM $traits LEFT JOIN $members ON id = customer"
        covered, example = stager.workspace.engine.row(sql(query, traits=traits, members=members))
        if not covered:
            raise InputError(
                f"--profile has none of the customers: it has such as {example!r}. Put theirs in its first column."
            )
        remarks.append(f"The profiles cover {covered:,} of {counted(members.rows, 'customer')}.")
        parts.append(sql("FROM ($rows)", rows=load("segmenting/profiles", traits=traits, members=members)))
    if parts:
        stager.workspace.stage(stager.analysis, schema.PROFILES, stacked(parts))
    else:
        stager.rows(schema.PROFILES, [])
    return remarks


def stage_segments(
    stager: Stager, statistics: SegmentStatistics, names: Mapping[int, str], stabilities: Mapping[int, float]
) -> None:
    """Stages `segments` and `members`. A segment that has carried over keeps its row, even with no customers."""
    summaries = {each.cluster: each for each in statistics.summaries}
    revenue = sum(each.revenue for each in statistics.summaries)
    rows: list[tuple[object, ...]] = []
    for cluster, name in sorted(names.items()):
        if each := summaries.get(cluster):
            description = naming.description(each, is_by_mix=bool(statistics.profiles))
            size = each.customers, each.customers / statistics.members.rows
            money = each.revenue, each.revenue / revenue if revenue else None
            medians = each.recency, each.frequency, each.monetary
            rows.append((cluster, name, description, *size, *money, stabilities[cluster], *medians))
        else:
            rows.append((cluster, name, "No customer is in it now.", 0, 0.0, 0.0, 0.0, None, None, None, None))
    stager.rows(schema.SEGMENTS, rows)
    query = "SELECT id AS customer, cluster, name AS segment FROM $members JOIN $segments USING (cluster) ORDER BY id"
    segments = stager.workspace.staged_only(stager.analysis)["segments"]
    stager.workspace.stage(stager.analysis, schema.MEMBERS, sql(query, members=statistics.members, segments=segments))
