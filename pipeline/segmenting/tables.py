"""From divided customers to the tables that users read."""

from collections.abc import Mapping

from pipeline.clustering import output, products, scores
from pipeline.clustering.distances import euclidean
from pipeline.clustering.fit import Fitted
from pipeline.clustering.rows import Points
from pipeline.engines import WorkingTable
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.segmenting import naming, schema
from pipeline.segmenting.choosing import Division
from pipeline.segmenting.figures import Figures
from pipeline.segmenting.measuring import Measured
from pipeline.segmenting.sampling import DIRECTIONS
from pipeline.statements import load, sql, stacked
from pipeline.text import counted

# `points` is for charts. With many categories it has fewer customers, so that it holds no more values than this.
_STORED_VALUES = 2_000_000


def stage_clusters(workspace: Workspace, analysis: str, measured: Measured, division: Division) -> None:
    scored = division.scored
    labelings = [each.labels for each in scored]
    silhouettes = [each.separation for each in scored]
    if len(measured.points) > DIRECTIONS:
        with products.single_threaded():
            silhouettes = scores.silhouettes(Points(measured.points, euclidean), labelings, measured.model.seed)
    fitted = Fitted(labelings, silhouettes, given=[each.k for each in scored].index(division.chosen.k))
    rows = measured.model, measured.ids, measured.values
    output.stage_model(
        workspace, analysis, *rows, fitted, min(output.SAMPLED_POINTS, _STORED_VALUES // len(measured.points))
    )
    stabilities = [each.stability for each in scored]
    output.stage_clusters(
        workspace, analysis, *rows, measured.points, fitted, numbers=division.numbers, stabilities=stabilities
    )


def stage_profiles(workspace: Workspace, analysis: str, figures: Figures, traits: WorkingTable | None) -> list[str]:
    """Returns remarks."""
    parts, remarks = [], []
    if figures.profiles:
        parts.append(sql("FROM $profiles", profiles=figures.profiles))
    if traits:
        query = "SELECT count(DISTINCT id), min(customer) FROM $traits LEFT JOIN $members ON id = customer"
        covered, example = workspace.engine.row(sql(query, traits=traits, members=figures.members))
        if not covered:
            raise InputError(
                f"--profile has none of the customers: it has such as {example!r}. Put theirs in its first column."
            )
        remarks.append(f"The profiles cover {covered:,} of {counted(figures.members.rows, 'customer')}.")
        rows = load("segmenting/profiles", traits=sql("FROM $traits", traits=traits), labels=figures.members)
        parts.append(sql("FROM ($rows)", rows=rows))
    if parts:
        workspace.stage(analysis, schema.PROFILES, stacked(parts))
    else:
        output.stage_rows(workspace, analysis, schema.PROFILES, [])
    return remarks


def stage_segments(
    workspace: Workspace, analysis: str, figures: Figures, names: Mapping[int, str], stabilities: Mapping[int, float]
) -> None:
    """A segment that has carried over keeps its row, even with no customers."""
    money = sum(each.revenue for each in figures.segments)
    rows: dict[int, tuple[object, ...]] = {
        cluster: (cluster, name, "No customer is in it now.", 0, 0.0, 0.0, 0.0, *[None] * 4)
        for cluster, name in sorted(names.items())
    }
    for each in figures.segments:
        description = naming.description(each, is_by_mix=bool(figures.profiles))
        rows[each.cluster] = (
            *(each.cluster, names[each.cluster], description, each.customers, each.customers / figures.members.rows),
            *(each.revenue, each.revenue / money if money else None, stabilities[each.cluster]),
            *(each.recency, each.frequency, each.monetary),
        )
    output.stage_rows(workspace, analysis, schema.SEGMENTS, list(rows.values()))
    members = "SELECT id AS customer, cluster, name AS segment FROM $members JOIN $segments USING (cluster) ORDER BY id"
    segments = workspace.staged_only(analysis)["segments"]
    workspace.stage(analysis, schema.MEMBERS, sql(members, members=figures.members, segments=segments))
