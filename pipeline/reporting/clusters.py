"""A clustering in a few lines: the elbow, and what each cluster is like."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from pipeline.engines.duck import DuckDB
from pipeline.reporting.plain import Grid, Summary, figure
from pipeline.results.catalog import Catalog
from pipeline.statements import load, sql

SHOWN_CLUSTERS, SHOWN_FEATURES = 50, 6
# A centroid must be this many standard deviations from the overall mean for a feature to set it apart.
NOTABLE, STRIKING = 0.5, 1.5
_BAR = 30


@dataclass(frozen=True)
class Profile:
    cluster: int
    size: int
    # By feature.
    values: dict[str, float]
    contrasts: dict[str, float]

    @property
    def traits(self) -> str:
        ranked = sorted(self.contrasts.items(), key=lambda item: -abs(item[1]))[:3]
        words = [
            f"{'very ' * (abs(contrast) >= STRIKING)}{'high' if contrast > 0 else 'low'} {feature}"
            for feature, contrast in ranked
            if abs(contrast) >= NOTABLE
        ]
        return ", ".join(words) or "near the average"


def profiles(engine: DuckDB, stored: Catalog, most: int) -> list[Profile]:
    """The largest clusters, in order of number."""
    query = load(
        "reporting/profiles",
        clusters=stored["clusters"],
        centroids=stored["centroids"],
        scaling=stored["scaling"],
        most=most,
    )
    found = []
    for (cluster, size), group in groupby(engine.rows(query, is_shown=False), key=lambda row: row[:2]):
        rows = list(group)
        found.append(Profile(cluster, size, {row[2]: row[3] for row in rows}, {row[2]: row[4] for row in rows}))
    return found


def telling_features(found: Sequence[Profile], most: int) -> list[str]:
    """The features that differ most between clusters, in their own order."""
    features = list(found[0].values)
    best = sorted(features, key=lambda feature: -sum(each.size * each.contrasts[feature] ** 2 for each in found))[:most]
    return [feature for feature in features if feature in best]


def summarise(engine: DuckDB, stored: Catalog) -> Summary:
    scores = engine.rows(
        sql("SELECT k, wss, bss, tss, silhouette, is_chosen FROM $scores ORDER BY k", scores=stored["scores"]),
        is_shown=False,
    )
    k, wss, bss, tss, silhouette, _ = next(row for row in scores if row[-1])
    explained = f" ({bss / tss:.0%} of the variation is between clusters)" if tss else ""
    summary: Summary = [
        f"WSS {figure(wss, 6)}, BSS {figure(bss, 6)}, TSS {figure(tss, 6)}{explained}"
        + ("." if silhouette is None else f"; silhouette {silhouette:.3f}.")
    ]
    if len(scores) > 1:
        widest = max(row[1] for row in scores) or 1
        rows = [
            (
                str(each),
                figure(within, 5),
                "█" * max(1, round(_BAR * within / widest)),
                "" if score is None else f"{score:.3f}",
                "<- best" * is_chosen,
            )
            for each, within, _, _, score, is_chosen in scores
        ]
        summary.append(
            Grid("The elbow, and the choice by silhouette", ("k", "WSS", "", "silhouette", ""), rows, words=[2, 4])
        )
    found = profiles(engine, stored, SHOWN_CLUSTERS)
    features = telling_features(found, SHOWN_FEATURES)
    cells = [
        [str(each.cluster), f"{each.size:,}", *(figure(each.values[feature]) for feature in features), each.traits]
        for each in found
    ]
    columns = ["cluster", "size", *features, "what sets it apart"]
    summary.append(Grid("Centroids, in original units", columns, cells, words=[len(columns) - 1]))
    if k > len(found) or len(features) < len(found[0].values):
        summary.append(
            f"Shown: the {len(found)} largest of {k:,} clusters, and the {len(features)} most telling of "
            f"{len(found[0].values):,} features. The centroids table has them all."
        )
    return summary
