"""Summarises a clustering in a few lines: its scores, the elbow, and what each cluster is like."""

from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.profiles import distinguishing_features, read_profiles
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.wording import format_number
from pipeline.statements import sql

_SHOWN_CLUSTERS, _SHOWN_FEATURES = 50, 6
_BAR_WIDTH = 30


def summarise(analysis: StoredAnalysis) -> Summary:
    """Give the chosen k's scores, those of every k if several were tried, and a table of the clusters."""
    scores = analysis.read_table("scores", order_by="k")
    chosen = next(score for score in scores if score.is_chosen)
    summary = _totals(chosen)
    if len(scores) > 1:
        summary.append(_elbow(scores, "WSS" if chosen.loss is None else "loss"))
    return summary + _clusters(analysis, chosen)


def _totals(score: Record) -> Summary:
    parts = []
    if score.wss is not None:
        wss, bss, tss = (format_number(each, 6) for each in (score.wss, score.bss, score.tss))
        explained = f" ({score.bss / score.tss:.0%} of the variation is between clusters)" if score.tss else ""
        parts.append(f"WSS {wss}, BSS {bss}, TSS {tss}{explained}")
    if score.loss is not None:
        parts.append(f"loss {format_number(score.loss, 6)}")
    if score.silhouette is not None:
        parts.append(f"silhouette {score.silhouette:.3f}")
    sentence = "; ".join(parts)
    return [f"{sentence[0].upper()}{sentence[1:]}."] if parts else []


def _elbow(scores: list[Record], measure: str) -> Grid:
    values = [score.wss if measure == "WSS" else score.loss for score in scores]
    largest = max(value or 0 for value in values) or 1
    rows = [
        (
            str(score.k),
            format_number(value, 5),
            "" if value is None else "█" * max(1, round(_BAR_WIDTH * value / largest)),
            "" if score.silhouette is None else f"{score.silhouette:.3f}",
            "<- best" if score.is_chosen else "",
        )
        for score, value in zip(scores, values, strict=True)
    ]
    columns = ("k", measure, "", "silhouette", "")
    return Grid("The elbow, and the choice by silhouette", columns, rows, text_columns=[2, 4])


def _clusters(analysis: StoredAnalysis, chosen: Record) -> Summary:
    """Tabulate the largest clusters. Only k-medoids has a loss, and only rows with coordinates have a WSS."""
    ((all_features,),) = analysis.rows(sql("SELECT features FROM $settings", settings=analysis.stored["_clustering"]))
    profiles = read_profiles(analysis, all_features, _SHOWN_CLUSTERS)
    columns = ["cluster", "size"] if chosen.loss is None else ["cluster", "size", "medoid"]
    rows = [[str(each.cluster), f"{each.size:,}", *([each.medoid] if each.medoid else [])] for each in profiles]
    shown = f"Shown: the {len(profiles)} largest of {chosen.k:,}"
    if chosen.wss is None:
        grid = Grid("Clusters", columns, rows)
        return [grid, f"{shown}."] if len(profiles) < chosen.k else [grid]
    features, feature_count = distinguishing_features(profiles, _SHOWN_FEATURES), len(profiles[0].means)
    columns += [*features, "what sets it apart"]
    for row, profile in zip(rows, profiles, strict=True):
        row += [*(format_number(profile.means[feature]) for feature in features), profile.traits]
    summary: Summary = [Grid("Centroids, in original units", columns, rows, text_columns=[len(columns) - 1])]
    if len(profiles) < chosen.k or len(features) < feature_count:
        summary.append(
            f"{shown} clusters, and the {len(features)} most telling of {feature_count:,} features. "
            "The centroids table has them all."
        )
    return summary
