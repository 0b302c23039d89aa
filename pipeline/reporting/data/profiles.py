"""Describes each cluster by its centroid, and by the features that set it apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.wording import format_number, join_words
from pipeline.statements import load

# A centroid must be this many standard deviations from the overall mean for a feature to set it apart.
NOTABLE, STRIKING = 0.5, 1.5
_MOST_TRAITS = 3
# The recency, frequency and monetary columns of `customers`, in a shop's words: as a heading, and with a figure.
RFM_HEADINGS = {"recency": "days since last purchase", "frequency": "baskets", "monetary": "money spent"}
_RFM_PHRASES = {"recency": "last bought {} days ago", "frequency": "came {} times", "monetary": "spent {}"}


@dataclass(frozen=True)
class ClusterProfile:
    cluster: int
    size: int
    # After k-medoids, the id of the row at its centre.
    medoid: str | None
    # By feature: the centroid in original units, and its distance from the overall mean in standard deviations.
    means: dict[str, float]
    contrasts: dict[str, float]

    @property
    def traits(self) -> str:
        """What sets the cluster apart, in a few words. It is empty if the rows have no features."""
        if not self.means:
            return ""
        if self.means.keys() <= _RFM_PHRASES.keys():
            habits = [_RFM_PHRASES[feature].format(format_number(mean, 2)) for feature, mean in self.means.items()]
            return f"on average {join_words(habits)}".replace(" 1 times", " once").replace(" 1 days", " 1 day")
        ranked = sorted(self.contrasts, key=lambda feature: -abs(self.contrasts[feature]))
        notable = [feature for feature in ranked if abs(self.contrasts[feature]) >= NOTABLE]
        traits = list(filter(None, map(self._trait, notable)))
        return ", ".join(traits[:_MOST_TRAITS]) or "near the average"

    def _trait(self, feature: str) -> str | None:
        mean, contrast = self.means[feature], self.contrasts[feature]
        if "=" in feature and 0 <= mean <= 1:
            # A category is told by what the cluster has, and not by what it lacks.
            return f"{mean:.0%} {feature}" if contrast > 0 else None
        level = "high" if contrast > 0 else "low"
        return f"very {level} {feature}" if abs(contrast) >= STRIKING else f"{level} {feature}"


def read_profiles(analysis: StoredAnalysis, features: Sequence[str], most: int) -> list[ClusterProfile]:
    """Read the largest clusters, in order of number, each with the features in this order."""
    query = load(
        "reporting/clustering/profiles",
        clusters=analysis.stored["clusters"],
        centroids=analysis.stored["centroids"],
        medoid=analysis.column_or_null("clusters", "medoid"),
        features=features,
        most=most,
    )
    profiles = []
    for (cluster, size, medoid), rows in groupby(analysis.rows(query), key=lambda row: row[:3]):
        means, contrasts = {}, {}
        for *_, feature, mean, contrast in rows:
            if feature is not None:
                means[feature], contrasts[feature] = mean, contrast
        profiles.append(ClusterProfile(cluster, size, medoid, means, contrasts))
    return profiles


def distinguishing_features(profiles: Sequence[ClusterProfile], most: int) -> list[str]:
    """Choose the features with the largest sums of squares between these clusters, and keep them in their order."""
    bss = {name: sum(each.size * each.contrasts[name] ** 2 for each in profiles) for name in profiles[0].means}
    best = sorted(bss, key=lambda feature: -bss[feature])[:most]
    return [feature for feature in bss if feature in best]
