"""The options that the commands which measure rows share."""

from dataclasses import dataclass
from typing import ClassVar

from pipeline.errors import InputError
from pipeline.options.common import Options, SourceOptions
from pipeline.options.fields import COLUMN, COLUMNS, Kind, Names, choice, number, option

BINARY_DISTANCES = ("matching", "jaccard")
EUCLIDEAN_METHODS = ("kmeans", "centroid", "ward")
MOST_KS = 200

K = int | str | range | None


def ks(k: K) -> range:
    """The numbers of clusters that `4`, `2..10` or a Python range asks for."""
    if k is None or isinstance(k, range):
        return k or range(0)
    low, dots, high = str(k).partition("..")
    return range(int(low), int(high if dots else low) + 1)


def _checked_k(k: K) -> int | str:
    wanted = ks(k)
    if not wanted or wanted.step != 1 or wanted[0] < 1 or len(wanted) > MOST_KS:
        raise ValueError(k)
    return wanted[0] if len(wanted) == 1 else f"{wanted[0]}..{wanted[-1]}"


_K = Kind("K|A..B", f"a whole number from 1, or a range such as 2..10 of at most {MOST_KS}", _checked_k)


@dataclass(frozen=True)
class CutOptions(Options):
    """Cut the stored tree at another k or height, without reading the source again."""

    command: ClassVar[str] = "cut"

    k: K = option(None, _K, "The number of clusters, or a range from which the best silhouette is chosen.")
    height: float | None = option(None, number("0 or more", min=0), "Keep the tree's merges up to this height.")

    def check_together(self) -> None:
        if (self.k is None) == (self.height is None):
            raise InputError("Give either --k, such as --k 4 or --k 2..10, or, for a tree, --height.")


@dataclass(frozen=True)
class RowOptions(SourceOptions):
    id: str | None = option(None, COLUMN, "The column that names each row. [default: rows are numbered from 1]")
    missing: str = option(
        "error", choice("error", "drop", "mean"), "What to do with a value that is missing, infinite or text."
    )


@dataclass(frozen=True)
class FeatureOptions(RowOptions):
    features: Names = option(None, COLUMNS, "The columns to measure. [default: every other named column]")
    scale: str = option("zscore", choice("zscore", "minmax", "log", "none"), "How to make features comparable.")
    distance: str = option("euclidean", choice("euclidean", "manhattan", *BINARY_DISTANCES), "How to measure two rows.")
