"""Offers the report's charts one by one, as plotly figures: `result.plot.dendrogram()`."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

import plotly.graph_objects as go

from pipeline.errors import InputError
from pipeline.reporting.charts import dendrogram, network, points, profiles, rules, scores
from pipeline.reporting.charts.base import MUTED, Chart, escape
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.data.clustering import ClusterSet, read_clusters
from pipeline.reporting.data.profiles import read_profiles
from pipeline.reporting.data.rules import StoredRules, read_rules
from pipeline.reporting.limits import ReportLimits
from pipeline.results.workspace import Workspace

# Placing a network's nodes takes time that grows with the cube of their number.
_MOST_IN_NETWORK = 200


class Plots:
    """Each method returns a plotly figure. One that shows only part of the result says which, under its title."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace = workspace
        self._name = name

    def items(self, most: int = rules.SHOWN_ITEMS) -> go.Figure:
        """Draw the commonest items."""
        with self._rules() as rule_set:
            return _with_title(rules.items(rule_set, _check_count("most", most)))

    def scatter(self, most: int = ReportLimits.plotted_rules) -> go.Figure:
        """Draw the rules' support against their confidence, coloured by lift."""
        with self._rules() as rule_set:
            return _with_title(rules.scatter(rule_set, _check_count("most", most)), _why_empty(rule_set))

    def network(self, most: int = network.SHOWN_RULES) -> go.Figure:
        """Draw the strongest rules, and the items that they connect."""
        with self._rules() as rule_set:
            strongest, selection = network.strongest_rules(rule_set, _check_count("most", most, _MOST_IN_NETWORK))
            return _with_title(network.network(rule_set, strongest, selection), _why_empty(rule_set))

    def dendrogram(self, leaves: int = dendrogram.SHOWN_LEAVES) -> go.Figure:
        """Draw the tree and its cut. With more rows than `leaves`, draw only its top."""
        with self._clusters() as clusters:
            return _with_title(dendrogram.dendrogram(clusters, _check_count("leaves", leaves)))

    def elbow(self) -> go.Figure:
        """Draw the within-cluster sum of squares, for each k that was tried."""
        with self._clusters(needs_features=True) as clusters:
            return _with_title(scores.elbow(clusters))

    def silhouette(self) -> go.Figure:
        """Draw the mean silhouette, for each k that was tried."""
        with self._clusters() as clusters:
            is_empty = all(score.silhouette is None for score in clusters.scores)
            return _with_title(scores.silhouette(clusters), "One cluster has no silhouette." if is_empty else "")

    def points(self, most: int = ReportLimits.plotted_points) -> go.Figure:
        """Draw the rows on their first two principal components."""
        with self._clusters(needs_features=True) as clusters:
            return _with_title(points.points(clusters, _check_count("most", most)))

    def profiles(self, most: int = profiles.SHOWN_CLUSTERS, features: int = profiles.SHOWN_FEATURES) -> go.Figure:
        """Draw each cluster's means, in original units."""
        with self._clusters(needs_features=True) as clusters:
            largest = read_profiles(clusters.analysis, clusters.model.features, _check_count("most", most))
            return _with_title(profiles.heat_map(clusters, largest, _check_count("features", features)))

    def __repr__(self) -> str:
        return "Charts: " + ", ".join(f"{each}()" for each in vars(Plots) if not each.startswith("_"))

    @contextmanager
    def _rules(self) -> Iterator[StoredRules]:
        with self._workspace.reading(self._name) as stored:
            yield read_rules(StoredAnalysis(self._workspace.engine, stored))

    @contextmanager
    def _clusters(self, *, needs_features: bool = False) -> Iterator[ClusterSet]:
        with self._workspace.reading(self._name) as stored:
            clusters = read_clusters(StoredAnalysis(self._workspace.engine, stored))
            if needs_features and not clusters.model.features:
                raise InputError("This chart needs coordinates, and these clusters are from --precomputed distances.")
            yield clusters


def _check_count(parameter: str, value: int, highest: int | None = None) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or not 1 <= value <= (highest or value):
        allowed = f"from 1 to {highest}" if highest else "1 or more"
        raise InputError(f"{parameter} must be a whole number, {allowed}; got {value!r}.")
    return value


def _why_empty(rule_set: StoredRules) -> str:
    return "" if rule_set.rule_count else "No rule meets the thresholds."


def _with_title(chart: Chart, remark: str = "") -> go.Figure:
    """Put into a figure the words that the report has above it. A remark takes the place of the guide."""
    notes = [escape(line) for text in (remark or chart.guide, chart.subset) for line in textwrap.wrap(text, 110)]
    layout = chart.figure.layout
    has_heading = layout.showlegend or layout.xaxis.side == "top"
    room = 62 + 16 * len(notes) + (40 if has_heading else 0)
    title = {"text": chart.title, "x": 0, "xref": "paper", "y": 1, "yanchor": "top", "pad": {"t": 14}}
    subtitle = {"text": "<br>".join(notes), "font": {"size": 12, "color": MUTED}}
    return chart.figure.update_layout(title=title | {"subtitle": subtitle}, height=layout.height + room, margin_t=room)
