"""The report's charts one by one, as plotly figures: `result.plot.dendrogram()`."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

import plotly.graph_objects as go

from pipeline.errors import InputError
from pipeline.reporting.charts import dendrogram, network, points, rules, scores
from pipeline.reporting.charts.base import MUTED, Chart, literal
from pipeline.reporting.data import clustering as cluster_data
from pipeline.reporting.data import rules as rule_data
from pipeline.reporting.data.items import commonest
from pipeline.results.workspace import Workspace

# Placing a network's nodes takes time that grows with the cube of their number.
_MOST_IN_NETWORK = 200


class Plots:
    """Each method returns a plotly figure. One that shows only part of the result says which, under its title."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace = workspace
        self._name = name

    def items(self, most: int = rule_data.SHOWN_ITEMS) -> go.Figure:
        """The commonest items."""
        with self._mined() as mined:
            return _titled(rules.items(mined, commonest(mined.engine, mined.stored, _checked("most", most))))

    def scatter(self, most: int = rule_data.PLOTTED_RULES) -> go.Figure:
        """The rules' support against their confidence, coloured by lift."""
        with self._mined() as mined:
            return _titled(rules.scatter(mined, rule_data.sample(mined, _checked("most", most))), _no_rules(mined))

    def network(self, most: int = rule_data.FEATURED_RULES) -> go.Figure:
        """The strongest rules, and the items that they connect."""
        with self._mined() as mined:
            strongest = rule_data.strongest(mined, _checked("most", most, _MOST_IN_NETWORK))
            return _titled(network.network(mined, strongest), _no_rules(mined))

    def dendrogram(self, leaves: int = cluster_data.SHOWN_LEAVES) -> go.Figure:
        """The tree and its cut. With more rows than `leaves`, its top."""
        with self._clustered() as found:
            return _titled(dendrogram.dendrogram(found, cluster_data.crown(found, _checked("leaves", leaves))))

    def elbow(self) -> go.Figure:
        """The within-cluster sum of squares, for each k that was tried."""
        with self._clustered(needs_features=True) as found:
            return _titled(scores.elbow(found))

    def silhouette(self) -> go.Figure:
        """The mean silhouette, for each k that was tried."""
        with self._clustered() as found:
            is_empty = all(score.silhouette is None for score in found.scores)
            return _titled(scores.silhouette(found), "One cluster has no silhouette." * is_empty)

    def points(self, most: int = cluster_data.PLOTTED_POINTS) -> go.Figure:
        """The rows on their first two principal components."""
        with self._clustered(needs_features=True) as found:
            return _titled(points.points(found, cluster_data.points(found, _checked("most", most))))

    def profiles(
        self, most: int = cluster_data.SHOWN_CLUSTERS, features: int = cluster_data.SHOWN_FEATURES
    ) -> go.Figure:
        """Each cluster's means, in original units."""
        with self._clustered(needs_features=True) as found:
            shown = cluster_data.profiles(found, _checked("most", most), _checked("features", features))
            return _titled(scores.profiles(found, shown))

    def __repr__(self) -> str:
        return "Charts: " + ", ".join(f"{each}()" for each in vars(Plots) if not each.startswith("_"))

    @contextmanager
    def _mined(self) -> Iterator[rule_data.Mined]:
        with self._workspace.reading(self._name) as stored:
            yield rule_data.read(self._workspace.engine, stored)

    @contextmanager
    def _clustered(self, *, needs_features: bool = False) -> Iterator[cluster_data.Clustered]:
        with self._workspace.reading(self._name) as stored:
            found = cluster_data.read(self._workspace.engine, stored)
            if needs_features and not found.model.features:
                raise InputError("This chart needs coordinates, and these clusters are from --precomputed distances.")
            yield found


def _checked(parameter: str, value: int, highest: int | None = None) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or not 1 <= value <= (highest or value):
        allowed = f"from 1 to {highest}" if highest else "1 or more"
        raise InputError(f"{parameter} must be a whole number, {allowed}; got {value!r}.")
    return value


def _no_rules(mined: rule_data.Mined) -> str:
    return "No rule meets the thresholds." * (not mined.rules)


def _titled(chart: Chart, remark: str = "") -> go.Figure:
    """The figure with the words that the report puts above it."""
    notes = [literal(line) for text in (remark or chart.guide, chart.part) for line in textwrap.wrap(text, 110)]
    layout = chart.figure.layout
    has_heading = layout.showlegend or layout.xaxis.side == "top"
    room = 62 + 16 * len(notes) + 40 * has_heading
    title = {"text": chart.title, "x": 0, "xref": "paper", "y": 1, "yanchor": "top", "pad": {"t": 14}}
    subtitle = {"text": "<br>".join(notes), "font": {"size": 12, "color": MUTED}}
    return chart.figure.update_layout(title=title | {"subtitle": subtitle}, height=layout.height + room, margin_t=room)
