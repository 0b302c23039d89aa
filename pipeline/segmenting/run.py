"""`segment`: measure each customer, carry the stored segments over or find new ones, and name and profile them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipeline.clustering.stored import load_model
from pipeline.engines import WorkingTable
from pipeline.errors import InputError
from pipeline.options.rows import fewest
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import customers
from pipeline.sales.model import Request
from pipeline.sales.roles import Roles
from pipeline.segmenting import carrying, choosing, figures, measuring, naming, settings, tables
from pipeline.segmenting.choosing import Division
from pipeline.segmenting.figures import Figures
from pipeline.segmenting.measuring import Bought, Measured
from pipeline.segmenting.settings import Settings
from pipeline.text import counted, listed

_USUAL_KS = range(3, 9)
_KEPT_COLUMNS = ("basket", "customer", "date", "store", "amount", "category", "quantity", "returns", "trust")
_AFRESH = "To drop them for new segments, add --afresh."


@dataclass(frozen=True)
class SegmentCriteria:
    # None allows as many segments as are stored, or else the usual numbers.
    ks: range | None
    min_size: int | str
    seed: int
    # From --profile: (customer, attribute, value, weight).
    traits: WorkingTable | None
    # From --names: by the segment's number, as text.
    names: dict[str, str] | None
    is_afresh: bool
    # For `assign` to read again.
    lookups: list[str]


@dataclass(frozen=True)
class _Segments:
    measured: Measured
    division: Division
    figures: Figures
    # The names that basketry gave them, by number.
    automatic: dict[int, str]
    # If they have carried over: from which settings, and what is no longer true of them.
    earlier: Settings | None = None
    misfits: list[str] = field(default_factory=list)


def segment(request: Request, wanted: SegmentCriteria) -> Outcome:
    workspace, analysis, roles = request.workspace, request.analysis, request.roles
    with workspace.reading(analysis) as stored:
        earlier = None if wanted.is_afresh else settings.load(workspace.engine, stored)
    if earlier and (why := carrying.obstacle(earlier, roles.category, wanted.ks)):
        carrying.replace(workspace, earlier, why, _AFRESH)
        earlier = None
    given, traits = wanted.names, wanted.traits
    with request.opened() as sales:
        found = measuring.bought(sales)
    segments = _carried(workspace, analysis, found, roles, wanted, earlier) if earlier else None
    segments = segments or _new(workspace, found, roles.category, wanted)
    own = given if given is not None else segments.earlier.names if segments.earlier else {}
    names, division = _names(segments.automatic, own), segments.division
    customers.stage(workspace, analysis, found.customers)
    tables.stage_clusters(workspace, analysis, segments.measured, division)
    tables.stage_segments(workspace, analysis, segments.figures, names, division.stabilities)
    remarks = _remarks(segments) + tables.stage_profiles(workspace, analysis, segments.figures, traits)
    settings.stage(workspace, analysis, _settings(segments, found, roles, wanted, own))
    if given and wanted.is_afresh:
        workspace.progress.notice("--names goes by number, and these segments are new. Check that each name suits.")
    if segments.misfits:
        workspace.progress.notice(
            f"The old segments no longer fit: {'; '.join(segments.misfits)}. They and their names are kept. "
            "For new ones, add --afresh."
        )
    return found.outcome.with_remarks(*remarks)


def _new(workspace: Workspace, found: Bought, mix: str | None, wanted: SegmentCriteria) -> _Segments:
    engine = workspace.engine
    with workspace.progress.step("measures"):
        if mix:
            measured = measuring.by_mix(engine, found, measuring.overall_shares(engine, found), wanted.seed)
        else:
            measured = measuring.by_value(engine, found.customers, None, wanted.seed)
    with workspace.progress.step("segments") as step:
        least = fewest(wanted.min_size, found.customers.rows)
        division = choosing.searched(measured, wanted.ks or _USUAL_KS, least, wanted.seed)
        step.detail = counted(division.chosen.k, "segment")
    described = figures.of_segments(engine, found, mix, measured.ids, division.clusters)
    return _Segments(measured, division, described, naming.names(described.segments, is_by_mix=bool(mix)))


def _carried(
    workspace: Workspace, analysis: str, found: Bought, roles: Roles, wanted: SegmentCriteria, earlier: Settings
) -> _Segments | None:
    """None if the options have changed, and the stored segments do not fit the new ones."""
    engine, mix, least = workspace.engine, roles.category, fewest(wanted.min_size, found.customers.rows)
    with workspace.reading(analysis) as stored, workspace.progress.step("measures"):
        measured = measuring.as_before(engine, found, earlier, load_model(engine, stored))
    with workspace.progress.step("segments") as step:
        division, is_outdone = choosing.carried(measured, np.array(earlier.centres), least, wanted.seed)
        step.detail = f"{earlier.k} carried over"
    described = figures.of_segments(engine, found, mix, measured.ids, division.clusters)
    # Release 0.3.0 did not keep its own name for a segment that the user had named.
    automatic = {cluster: f"Segment {cluster}" for cluster in range(1, earlier.k + 1)}
    automatic |= naming.names(described.segments, is_by_mix=bool(mix))
    automatic |= {int(cluster): name for cluster, name in earlier.automatic.items()}
    misfits = carrying.misfits(earlier, described, automatic, max(least, 1))
    if is_outdone:
        misfits.append("new segments would divide the customers much better")
    if misfits and (changed := _changed_options(earlier, roles, wanted)):
        carrying.replace(workspace, earlier, f"they do not fit the new {listed(changed)}", _AFRESH)
        return None
    return _Segments(measured, division, described, automatic, earlier, misfits)


def _changed_options(earlier: Settings, roles: Roles, wanted: SegmentCriteria) -> list[str]:
    """Of those that say what is measured, and how small a segment may be."""
    pairs = {
        "--basket": (earlier.columns["basket"], list(roles.basket)),
        "--customer": (earlier.columns["customer"], roles.customer),
        "--amount": (earlier.columns["amount"], roles.amount),
        "--mix": (earlier.mix, roles.category),
        "--window": (earlier.window, roles.window.length),
        "--min-size": (earlier.min_size, wanted.min_size),
    }
    return [option for option, (then, now) in pairs.items() if then != now]


def _names(automatic: Mapping[int, str], own: Mapping[str, str]) -> dict[int, str]:
    """The user's own come first, and no other segment may be called the same."""
    if strays := [each for each in own if each not in map(str, automatic)]:
        raise InputError(
            f"--names has {strays[0]!r} where a segment's number should be. They are 1 to {len(automatic)}."
        )
    names = {cluster: own.get(str(cluster), name) for cluster, name in automatic.items()}
    return {
        cluster: name if str(cluster) in own or [*names.values()].count(name) == 1 else f"{name}, segment {cluster}"
        for cluster, name in names.items()
    }


def _remarks(segments: _Segments) -> list[str]:
    if segments.earlier:
        return [f"The segments carry over from {segments.earlier.found_on}. To find new ones, add --afresh."]
    if segments.figures.members.rows > choosing.SAMPLE:
        return [
            f"The segments were found among {choosing.SAMPLE:,} customers drawn at random. Every figure is of them all."
        ]
    return []


def _settings(
    segments: _Segments, found: Bought, roles: Roles, wanted: SegmentCriteria, own: dict[str, str]
) -> Settings:
    kept: dict[str, Any] = {each: getattr(roles, each) for each in _KEPT_COLUMNS}
    found_on = segments.earlier.found_on if segments.earlier else str(found.as_of)
    misfit = f"These segments are from {found_on}, and no longer fit: {'; '.join(segments.misfits)}."
    return Settings(
        columns=kept,
        lookups=wanted.lookups,
        window=roles.window.length,
        min_size=wanted.min_size,
        features=segments.measured.model.features,
        overall=list(segments.measured.overall),
        centres=segments.division.centres.tolist(),
        automatic={str(cluster): name for cluster, name in segments.automatic.items()},
        found_on=found_on,
        names=own,
        as_of=str(found.as_of),
        days=found.days,
        verdict=misfit if segments.misfits else choosing.verdict(segments.division),
    )
