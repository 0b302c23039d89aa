"""`segment`: measure each customer, find the segments, and then name and profile them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.clustering import numbering, output, products
from pipeline.clustering.fit import Fitted
from pipeline.clustering.nearest import nearest
from pipeline.engines import Engine, Made
from pipeline.errors import InputError
from pipeline.matrix import Floats, Indices
from pipeline.options.rows import fewest
from pipeline.purchases import summing
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.segmenting import choosing, measuring, naming, schema, settings, side_tables
from pipeline.segmenting.choosing import Candidate
from pipeline.segmenting.measuring import Bought, Measured
from pipeline.segmenting.settings import Settings
from pipeline.sources.shapes.sales import Sales
from pipeline.sources.source import Source
from pipeline.statements import load, sql, stacked
from pipeline.text import counted

# Segments are found among at most so many customers. Every customer then joins the nearest.
SAMPLE = 20_000
_KEPT_COLUMNS = ("basket", "customer", "date", "amount", "category", "quantity", "returns")


@dataclass(frozen=True)
class Wanted:
    ks: range
    min_size: int | str
    seed: int
    profile: Source | None
    names: Source | None
    # For `assign` to read again.
    lookups: list[str]


def segment(workspace: Workspace, engine: Engine, source: Source, columns: Sales, wanted: Wanted) -> Outcome:
    local, analysis = workspace.engine, source.analysis
    given = side_tables.names(workspace, wanted.names) if wanted.names else None
    traits = side_tables.traits(workspace, wanted.profile, columns.customer or "") if wanted.profile else None
    found = measuring.bought(workspace, engine, source, columns)
    with workspace.progress.step("measures"):
        overall = measuring.overall_shares(local, found) if found.spent else {}
        if overall:
            measured = measuring.by_mix(local, found, overall, wanted.seed)
        else:
            measured = measuring.by_value(local, found.customers, None, wanted.seed)
    with workspace.reading(analysis) as stored:
        earlier = settings.load(local, stored)
    earlier = earlier if earlier and earlier.columns["category"] == columns.category else None
    own = given if given is not None else earlier.names if earlier else {}
    before = _centres_of(earlier, measured.model.features) if earlier else None
    if own and before is not None and before.shape[1] not in wanted.ks:
        raise InputError(
            f"The names are for the {before.shape[1]} segments of the last run, and --k rules those out. Give --k "
            f"{before.shape[1]} or, for new segments, another --name."
        )
    with workspace.progress.step("segments") as step:
        tried, chosen = _chosen(measured, wanted, before, is_named=bool(own))
        step.detail = counted(chosen.k, "segment")
    if strays := [each for each in own if each not in map(str, range(1, chosen.k + 1))]:
        raise InputError(f"--names has {strays[0]!r} where a segment's number should be. They are 1 to {chosen.k}.")
    numbers = _numbers(chosen, before)
    summing.stage(workspace, analysis, found.customers)
    found.outcome.remarks += _stage_clusters(workspace, analysis, measured, tried, chosen, numbers)
    order, verdict = numbers.argsort(), choosing.verdict(chosen, numbers)
    _stage_profiles(workspace, analysis, found, columns.category, traits)
    _stage_segments(workspace, analysis, found, columns.category, own, chosen.stabilities[order])
    kept = {each: getattr(columns, each) for each in _KEPT_COLUMNS}
    figures = measured.model.features, list(overall.values()), chosen.centres[:, order].tolist()
    settings.stage(workspace, analysis, Settings(kept, wanted.lookups, *figures, own, found.days, verdict))
    return found.outcome


def _centres_of(earlier: Settings, features: Sequence[str]) -> Floats:
    """A category that is new had no share."""
    known = dict(zip(earlier.features, earlier.centres, strict=True))
    return np.array([known.get(each, [0.0] * len(earlier.centres[0])) for each in features])


def _chosen(
    measured: Measured, wanted: Wanted, before: Floats | None, *, is_named: bool
) -> tuple[list[Candidate], Candidate]:
    """Those that were tried, and the chosen one with every customer's label. Named segments keep their number."""
    count, random = measured.points.shape[1], np.random.default_rng(wanted.seed)
    rows = np.sort(random.choice(count, min(count, SAMPLE), replace=False))
    sample, least = measured.points.take(rows, axis=1), fewest(wanted.min_size, count)
    ks, start = ([before.shape[1]], before) if is_named and before is not None else (wanted.ks, None)
    # A sample must show a segment to be large enough with room to spare.
    scaled = least * len(rows) / count
    tried = choosing.candidates(
        sample, ks, max(1, math.ceil(scaled + 3 * math.sqrt(scaled) * (count > SAMPLE))), wanted.seed, start
    )
    while tried:
        chosen = choosing.best(tried)
        with products.single_threaded():
            labels = nearest(measured.points, chosen.centres)[0] if count > SAMPLE else chosen.labels
        if np.bincount(labels).min() >= least:
            return tried, replace(chosen, labels=labels)
        tried = [each for each in tried if each is not chosen]
    raise InputError(
        f"{counted(count, 'customer')} cannot be divided into {ks[0]} or more different segments of at least "
        f"{least:,} each. Lower --k or --min-size."
    )


def _numbers(chosen: Candidate, before: Floats | None) -> Indices:
    if before is not None and before.shape[1] == chosen.k:
        return numbering.by_previous(chosen.centres, before)
    return numbering.by_size(chosen.labels)


def _stage_clusters(
    workspace: Workspace, analysis: str, measured: Measured, tried: list[Candidate], chosen: Candidate, numbers: Indices
) -> list[str]:
    """Other numbers of segments have labels only for the sample, so they are scored only if that is everyone."""
    is_whole = measured.points.shape[1] <= SAMPLE
    scored = tried if is_whole else [chosen]
    fitted = Fitted(
        [each.labels for each in scored],
        [each.silhouette for each in scored],
        given=[each.k for each in scored].index(chosen.k),
    )
    rows = measured.model, measured.ids, measured.values
    output.stage_model(workspace, analysis, *rows, fitted)
    stabilities = [each.stability for each in scored]
    output.stage_clusters(workspace, analysis, *rows, measured.points, fitted, numbers=numbers, stabilities=stabilities)
    return (
        []
        if is_whole
        else [f"The segments were found among {SAMPLE:,} customers drawn at random. Every figure is of them all."]
    )


def _stage_profiles(workspace: Workspace, analysis: str, found: Bought, mix: str | None, traits: Made | None) -> None:
    labels, parts = workspace.staged_only(analysis)["labels"], []
    if found.spent:
        query = "SELECT customer, $mix AS attribute, category AS value, amount AS weight FROM $spent"
        parts.append(sql(query, mix=mix, spent=found.spent))
    if traits:
        query = "SELECT count(DISTINCT id), min(customer) FROM $traits LEFT JOIN $labels ON id = customer"
        covered, example = workspace.engine.row(sql(query, traits=traits, labels=labels))
        if not covered:
            raise InputError(
                f"--profile has none of the customers: it has such as {example!r}. Put theirs in its first column."
            )
        found.outcome.remarks.append(f"The profiles cover {covered:,} of {counted(found.customers.rows, 'customer')}.")
        parts.append(sql("SELECT * FROM $traits", traits=traits))
    if parts:
        workspace.stage(
            analysis,
            schema.PROFILES,
            stacked(
                sql("FROM ($each)", each=load("segmenting/profiles", traits=each, labels=labels)) for each in parts
            ),
        )
    else:
        output.stage_rows(workspace, analysis, schema.PROFILES, [])


def _stage_segments(
    workspace: Workspace, analysis: str, found: Bought, mix: str | None, own: Mapping[str, str], stabilities: Floats
) -> None:
    engine, staged = workspace.engine, workspace.staged_only(analysis)
    query = load("segmenting/typical", customers=found.customers, labels=staged["labels"])
    typicals, words = [naming.Typical(*row) for row in engine.rows(query)], []
    for each in typicals:
        shares = "SELECT value, share, overall_share FROM $all WHERE cluster = $cluster AND attribute = $mix"
        traits = engine.rows(sql(shares, all=staged["profiles"], cluster=each.cluster, mix=mix)) if mix else []
        words.append(naming.by_mix(each, [naming.Trait(*row) for row in traits]) if mix else naming.by_value(each))
    names = [own.get(str(each.cluster), name) for each, (name, _) in zip(typicals, words, strict=True)]
    names = naming.distinct(names, typicals, [str(each.cluster) in own for each in typicals])
    money = sum(each.revenue for each in typicals)
    rows = [
        (
            *(each.cluster, name, description, each.customers, each.customers / found.customers.rows),
            *(
                each.revenue,
                each.revenue / money if money else None,
                stability,
                each.recency,
                each.frequency,
                each.monetary,
            ),
        )
        for each, name, (_, description), stability in zip(typicals, names, words, stabilities, strict=True)
    ]
    output.stage_rows(workspace, analysis, schema.SEGMENTS, rows)
    members = "SELECT id AS customer, cluster, name AS segment FROM $labels JOIN $segments USING (cluster) ORDER BY id"
    workspace.stage(analysis, schema.MEMBERS, sql(members, labels=staged["labels"], segments=staged["segments"]))
