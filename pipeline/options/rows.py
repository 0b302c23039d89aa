"""The options that the clustering commands share."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from pipeline.errors import InputError
from pipeline.options.common import Options, SourceOptions
from pipeline.options.fields import COLUMN, COLUMNS, Kind, Names, choice, number, option

BINARY_DISTANCES = ("matching", "jaccard")
EUCLIDEAN_METHODS = ("kmeans", "centroid", "ward")
MOST_KS = 200

K = int | str | range | None


def ks(k: K) -> range:
    """Return the numbers of clusters that `4`, `2..10` or a Python range asks for."""
    if k is None or isinstance(k, range):
        return k or range(0)
    low, dots, high = str(k).partition("..")
    return range(int(low), int(high if dots else low) + 1)


def _checked_k(k: K) -> int | str:
    counts = ks(k)
    if not counts or counts.step != 1 or counts[0] < 1 or len(counts) > MOST_KS:
        raise ValueError(k)
    return counts[0] if len(counts) == 1 else f"{counts[0]}..{counts[-1]}"


K_RANGE = Kind("K|A..B", f"a whole number from 1, or a range such as 2..10 of at most {MOST_KS}", _checked_k)


def min_rows(size: int | str | None, rows: int) -> int:
    """Convert `--min-size`, which may be a percentage of `rows`, to a number of rows."""
    return math.ceil(Fraction(size[:-1]) * rows / 100) if isinstance(size, str) else size or 1


def _checked_size(size: object) -> int | str:
    text = str(size).replace(" ", "")
    if not (0 <= Fraction(text[:-1]) <= 100 if text.endswith("%") else int(text) > 0):
        raise ValueError(size)
    return text if text.endswith("%") else int(text)


SIZE = Kind("N|N%", "a whole number, or a percentage such as 2%", _checked_size)


@dataclass(frozen=True)
class CutOptions(Options):
    """Cut the stored tree at another k or height, without reading the source again."""

    command: ClassVar[str] = "cut"
    topic: ClassVar[str] = "Clustering any table"
    example: ClassVar[str] = "--k 4"

    k: K = option(None, K_RANGE, "The number of clusters, or a range from which the best silhouette is chosen.")
    height: float | None = option(None, number("0 or more", min=0), "Keep the tree's merges up to this height.")
    min_size: int | str | None = option(None, SIZE, "Choose only a k whose clusters all have so many rows.")

    def check_together(self) -> None:
        if (self.k is None) == (self.height is None):
            raise InputError("Give either --k, such as --k 4 or --k 2..10, or, for a tree, --height.")


@dataclass(frozen=True)
class RowOptions(SourceOptions):
    """The options of a command that takes each row of its source as a point."""

    id: str | None = option(None, COLUMN, "The column that names each row. [default: rows are numbered from 1]")
    missing: str | None = option(
        None,
        choice("error", "drop", "mean"),
        "What to do with a value that is missing, infinite or text. [default: error; gower passes over a missing one]",
    )


@dataclass(frozen=True)
class FeatureOptions(RowOptions):
    """The options that choose the features of the points, and how their distances are measured."""

    features: Names = option(None, COLUMNS, "The columns to measure. [default: every other named column]")
    scale: str = option("zscore", choice("zscore", "minmax", "log", "none"), "How to make features comparable.")
    distance: str = option(
        "euclidean", choice("euclidean", "manhattan", *BINARY_DISTANCES, "gower"), "How to measure two rows."
    )
    categorical: Names = option(None, COLUMNS, "Columns of categories. Each value becomes a feature that is 0 or 1.")
    asymmetric: Names = option(None, COLUMNS, "With gower, yes-or-no columns where two noes are no likeness.")

    def check_features(self) -> None:
        if self.asymmetric and self.distance != "gower":
            raise InputError("--asymmetric is for --distance gower. If every feature is so, use --distance jaccard.")
        if {each.casefold() for each in self.asymmetric or ()} & {each.casefold() for each in self.categorical or ()}:
            raise InputError("A column cannot be both --categorical and --asymmetric. Name it in one.")
        if self.distance == "gower" and self.scale not in ("zscore", "minmax"):
            raise InputError("--distance gower scales each number by its range. Leave out --scale.")
