"""A clustering in a few lines: the elbow, and what each cluster is like."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeline.reporting.data.profiles import profiles, telling_features
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.wording import figure
from pipeline.statements import sql

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog

SHOWN_CLUSTERS, SHOWN_FEATURES = 50, 6
_BAR = 30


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
    ((order,),) = engine.rows(sql("SELECT features FROM $settings", settings=stored["_clustering"]), is_shown=False)
    found = profiles(engine, stored, order, SHOWN_CLUSTERS)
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
