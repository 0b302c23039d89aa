"""What each cluster is like."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from pipeline.reporting.wording import figure, joined
from pipeline.statements import load

if TYPE_CHECKING:
    from pipeline.engines.duck import DuckDB
    from pipeline.results.catalog import Catalog

# A centroid must be this many standard deviations from the overall mean for a feature to set it apart.
NOTABLE, STRIKING = 0.5, 1.5
# The columns of `customers`, in a shop's words: as a heading, and with a figure.
OF_CUSTOMERS = {
    "recency": ("days since last purchase", "last bought {} days ago"),
    "frequency": ("baskets", "came {} times"),
    "monetary": ("money spent", "spent {}"),
}


@dataclass(frozen=True)
class Profile:
    cluster: int
    size: int
    # By feature.
    values: dict[str, float]
    contrasts: dict[str, float]

    @property
    def traits(self) -> str:
        if self.values and self.values.keys() <= OF_CUSTOMERS.keys():
            habits = [OF_CUSTOMERS[feature][1].format(figure(value, 2)) for feature, value in self.values.items()]
            return f"on average {joined(habits)}".replace(" 1 times", " once").replace(" 1 days", " 1 day")
        ranked = sorted(self.contrasts.items(), key=lambda item: -abs(item[1]))
        words = [self._trait(feature, contrast) for feature, contrast in ranked if abs(contrast) >= NOTABLE]
        return ", ".join([*filter(None, words)][:3]) or "near the average" * bool(ranked)

    def _trait(self, feature: str, contrast: float) -> str | None:
        """A category is told by what the cluster has, and not by what it lacks."""
        if "=" in feature and 0 <= self.values[feature] <= 1:
            return f"{self.values[feature]:.0%} {feature}" if contrast > 0 else None
        return f"{'very ' * (abs(contrast) >= STRIKING)}{'high' if contrast > 0 else 'low'} {feature}"


def profiles(engine: DuckDB, stored: Catalog, features: Sequence[str], most: int) -> list[Profile]:
    """The largest clusters, in order of number, each with the features in this order."""
    query = load(
        "reporting/data/profiles",
        clusters=stored["clusters"],
        centroids=stored["centroids"],
        features=features,
        most=most,
    )
    found = []
    for (cluster, size), group in groupby(engine.rows(query, is_shown=False), key=lambda row: row[:2]):
        rows = [row for row in group if row[2] is not None]
        found.append(Profile(cluster, size, {row[2]: row[3] for row in rows}, {row[2]: row[4] for row in rows}))
    return found


def telling_features(found: Sequence[Profile], most: int) -> list[str]:
    """The features that differ most between clusters, in their own order."""
    features = list(found[0].values)
    best = sorted(features, key=lambda feature: -sum(each.size * each.contrasts[feature] ** 2 for each in found))[:most]
    return [feature for feature in features if feature in best]
