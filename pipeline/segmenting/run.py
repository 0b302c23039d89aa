"""The work of `segment`: sums each customer, carries the stored segments over or finds new ones, and names them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.clustering.output import Stager
from pipeline.clustering.stored import load_model
from pipeline.engines import WorkingTable
from pipeline.errors import InputError
from pipeline.options.rows import min_rows
from pipeline.results.runs import Outcome
from pipeline.sales import customers
from pipeline.sales.model import Request
from pipeline.sales.roles import Roles
from pipeline.segmenting import carry_over, features, naming, selection, settings, tables
from pipeline.segmenting.features import CustomerDataset, CustomerTotals
from pipeline.segmenting.selection import SAMPLE_SIZE, Segmentation
from pipeline.segmenting.settings import Settings
from pipeline.segmenting.summaries import SegmentStatistics, summarise
from pipeline.text import counted, listed

_DEFAULT_KS = range(3, 9)
_AFRESH = "To drop them for new segments, add --afresh."


@dataclass(frozen=True)
class SegmentCriteria:
    # None allows as many segments as are stored, or else the default numbers.
    ks: range | None
    min_size: int | str
    seed: int
    # From --profile: (customer, attribute, value, weight).
    traits: WorkingTable | None
    # From --names: by the segment's number, as text.
    names: dict[str, str] | None
    is_afresh: bool
    # These are stored for `assign` to read again.
    lookups: list[str]


@dataclass(frozen=True)
class _NamedSegments:
    dataset: CustomerDataset
    segmentation: Segmentation
    statistics: SegmentStatistics
    # The names that basketry gave them, by number.
    automatic: dict[int, str]
    # If they have carried over: from which settings, and what is no longer true of them.
    earlier: Settings | None = None
    misfits: Sequence[str] = ()


def segment(request: Request, criteria: SegmentCriteria) -> Outcome:
    workspace, analysis = request.workspace, request.analysis
    with workspace.reading(analysis) as stored:
        earlier = None if criteria.is_afresh else settings.load(workspace.engine, stored)
    if earlier and (why := carry_over.conflict(earlier, request.roles.category, criteria.ks)):
        carry_over.announce_replacement(workspace, earlier, why, _AFRESH)
        earlier = None
    with request.open() as sales:
        totals = features.sum_customers(sales)
    segments = _stored_segments(request, criteria, totals, earlier) if earlier else None
    segments = segments or _new_segments(request, criteria, totals)
    user_names = criteria.names
    if user_names is None:
        user_names = segments.earlier.names if segments.earlier else {}
    names = _merge_names(segments.automatic, user_names)

    stager = Stager(workspace, analysis)
    customers.stage(workspace, analysis, totals.customers)
    tables.stage_clusters(stager, segments.dataset, segments.segmentation)
    tables.stage_segments(stager, segments.statistics, names, segments.segmentation.stabilities)
    remarks = tables.stage_profiles(stager, segments.statistics, criteria.traits)
    settings.stage(workspace, analysis, _settings(segments, totals, request.roles, criteria, user_names))

    if criteria.names and criteria.is_afresh:
        workspace.progress.notice("--names goes by number, and these segments are new. Check that each name suits.")
    if segments.misfits:
        workspace.progress.notice(
            f"The old segments no longer fit: {'; '.join(segments.misfits)}. They and their names are kept. "
            "For new ones, add --afresh."
        )
    if segments.earlier:
        remarks.insert(0, f"The segments carry over from {segments.earlier.found_on}. To find new ones, add --afresh.")
    elif segments.dataset.count > SAMPLE_SIZE:
        sampled = f"The segments were found among {SAMPLE_SIZE:,} customers drawn at random."
        remarks.insert(0, f"{sampled} Every figure is of them all.")
    return totals.outcome.with_remarks(*remarks)


def _new_segments(request: Request, criteria: SegmentCriteria, totals: CustomerTotals) -> _NamedSegments:
    engine, progress, mix = request.workspace.engine, request.workspace.progress, request.roles.category
    with progress.step("measures"):
        dataset = features.new_dataset(engine, totals, criteria.seed)
    with progress.step("segments") as step:
        ks, min_size = criteria.ks or _DEFAULT_KS, min_rows(criteria.min_size, dataset.count)
        segmentation = selection.find_segments(dataset, ks, min_size, criteria.seed)
        step.detail = counted(segmentation.chosen.k, "segment")
    statistics = summarise(engine, totals, mix, dataset.ids, segmentation.clusters)
    return _NamedSegments(dataset, segmentation, statistics, naming.names(statistics.summaries, is_by_mix=bool(mix)))


def _stored_segments(
    request: Request, criteria: SegmentCriteria, totals: CustomerTotals, earlier: Settings
) -> _NamedSegments | None:
    """Carries the stored segments over, or returns None if the options have changed and they do not fit the new."""
    workspace, engine, mix = request.workspace, request.workspace.engine, request.roles.category
    with workspace.reading(request.analysis) as stored, workspace.progress.step("measures"):
        dataset = features.dataset_as_stored(engine, totals, earlier, load_model(engine, stored))
    with workspace.progress.step("segments") as step:
        centres, min_size = np.array(earlier.centres), min_rows(criteria.min_size, dataset.count)
        segmentation, is_outdone = selection.apply_centres(dataset, centres, min_size, criteria.seed)
        step.detail = f"{earlier.k} carried over"
    statistics = summarise(engine, totals, mix, dataset.ids, segmentation.clusters)
    # Release 0.3.0 did not keep its own name for a segment that the user had named.
    automatic = {cluster: f"Segment {cluster}" for cluster in range(1, earlier.k + 1)}
    automatic |= naming.names(statistics.summaries, is_by_mix=bool(mix))
    automatic |= {int(cluster): name for cluster, name in earlier.automatic.items()}
    misfits = carry_over.misfits(earlier, statistics.summaries, automatic, max(min_size, 1))
    if is_outdone:
        misfits.append("new segments would divide the customers much better")
    if misfits and (changed := carry_over.changed_options(earlier, request.roles, criteria.min_size)):
        carry_over.announce_replacement(workspace, earlier, f"they do not fit the new {listed(changed)}", _AFRESH)
        return None
    return _NamedSegments(dataset, segmentation, statistics, automatic, earlier, misfits)


def _merge_names(automatic: Mapping[int, str], user_names: Mapping[str, str]) -> dict[int, str]:
    """Puts the user's names in place of basketry's, and adds its number to any of basketry's that then clashes."""
    if strays := [each for each in user_names if each not in map(str, automatic)]:
        raise InputError(
            f"--names has {strays[0]!r} where a segment's number should be. They are 1 to {len(automatic)}."
        )
    names = {cluster: user_names.get(str(cluster), name) for cluster, name in automatic.items()}
    clashing = [each for each in names if str(each) not in user_names and [*names.values()].count(names[each]) > 1]
    return names | {cluster: f"{names[cluster]}, segment {cluster}" for cluster in clashing}


def _settings(
    segments: _NamedSegments, totals: CustomerTotals, roles: Roles, criteria: SegmentCriteria, names: dict[str, str]
) -> Settings:
    found_on = segments.earlier.found_on if segments.earlier else str(totals.as_of)
    misfit = f"These segments are from {found_on}, and no longer fit: {'; '.join(segments.misfits)}."
    return Settings(
        columns=settings.columns_of(roles),
        lookups=criteria.lookups,
        window=roles.window.length,
        min_size=criteria.min_size,
        features=segments.dataset.model.features,
        overall=list(segments.dataset.overall_shares),
        centres=segments.segmentation.centres.tolist(),
        automatic={str(cluster): name for cluster, name in segments.automatic.items()},
        found_on=found_on,
        names=names,
        as_of=str(totals.as_of),
        days=totals.days,
        verdict=misfit if segments.misfits else segments.segmentation.verdict,
    )
