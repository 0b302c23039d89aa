"""A clustering in a few lines: the elbow, and what each cluster is like."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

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
    query = "SELECT k, wss, bss, tss, loss, silhouette, is_chosen FROM $scores ORDER BY k"
    scores = engine.rows(sql(query, scores=stored["scores"]), is_shown=False)
    k, wss, bss, tss, loss, silhouette, _ = next(row for row in scores if row[-1])
    explained = f" ({bss / tss:.0%} of the variation is between clusters)" if tss else ""
    parts = [f"WSS {figure(wss, 6)}, BSS {figure(bss, 6)}, TSS {figure(tss, 6)}{explained}"] * (wss is not None)
    parts += [f"loss {figure(loss, 6)}"] * (loss is not None) + (
        [] if silhouette is None else [f"silhouette {silhouette:.3f}"]
    )
    summary: Summary = [(said := "; ".join(parts))[0].upper() + said[1:] + "."] if parts else []
    if len(scores) > 1:
        summary.append(_elbow(scores, "WSS" if loss is None else "loss"))
    query = "SELECT cluster, size, medoid FROM $clusters ORDER BY size DESC, cluster LIMIT $most"
    largest = sorted(engine.rows(sql(query, clusters=stored["clusters"], most=SHOWN_CLUSTERS), is_shown=False))
    heads, columns = (
        [[str(number), f"{size:,}", *filter(None, [medoid])] for number, size, medoid in largest],
        ["cluster", "size"],
    )
    columns += ["medoid"] * (loss is not None)
    if wss is None:
        return [
            *summary,
            Grid("Clusters", columns, heads),
            *[f"Shown: the {len(heads)} largest of {k:,}."] * (k > len(heads)),
        ]
    ((order,),) = engine.rows(sql("SELECT features FROM $settings", settings=stored["_clustering"]), is_shown=False)
    found = profiles(engine, stored, order, SHOWN_CLUSTERS)
    features = telling_features(found, SHOWN_FEATURES)
    cells = [
        [*head, *(figure(each.values[feature]) for feature in features), each.traits]
        for head, each in zip(heads, found, strict=True)
    ]
    columns += [*features, "what sets it apart"]
    summary.append(Grid("Centroids, in original units", columns, cells, words=[len(columns) - 1]))
    if k > len(found) or len(features) < len(found[0].values):
        summary.append(
            f"Shown: the {len(found)} largest of {k:,} clusters, and the {len(features)} most telling of "
            f"{len(found[0].values):,} features. The centroids table has them all."
        )
    return summary


def _elbow(scores: Sequence[Sequence[Any]], measure: str) -> Grid:
    sums = [row[1] if measure == "WSS" else row[4] for row in scores]
    widest = max(each or 0 for each in sums) or 1
    rows = [
        (
            str(k),
            figure(within, 5),
            "" if within is None else "█" * max(1, round(_BAR * within / widest)),
            "" if score is None else f"{score:.3f}",
            "<- best" * is_chosen,
        )
        for (k, *_, score, is_chosen), within in zip(scores, sums, strict=True)
    ]
    return Grid("The elbow, and the choice by silhouette", ("k", measure, "", "silhouette", ""), rows, words=[2, 4])
