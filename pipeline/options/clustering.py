"""The options of the commands that cluster rows."""

import datetime
from dataclasses import dataclass
from typing import ClassVar

from pipeline.errors import InputError
from pipeline.options.common import Options, SalesOptions, SourceOptions
from pipeline.options.fields import COLUMN, COLUMNS, SQL, Kind, Names, choice, number, option, whole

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
_DATE = Kind("DATE", "a date such as 2024-12-31", lambda value: str(datetime.datetime.fromisoformat(str(value)).date()))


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


@dataclass(frozen=True)
class ClusterOptions(CutOptions, FeatureOptions):
    """Group similar rows, by k-means or by a tree."""

    command: ClassVar[str] = "cluster"

    method: str = option(
        "kmeans", choice("kmeans", "single", "complete", "average", "centroid", "ward"), "k-means, or a tree's linkage."
    )
    seed: int = option(0, whole(0), "The seed of the starts and samples.")
    restarts: int | None = option(None, whole(1), "k-means starts to try. [default: 10; 25 up to 1,000 rows]")
    max_iterations: int = option(1000, whole(1), "The most k-means passes from one start.")
    init: str = option("kmeans++", choice("kmeans++", "random-partition"), "How k-means starts.")
    init_labels: str | None = option(None, COLUMN, "A column of labels for k-means to start from.")

    def check_together(self) -> None:
        if self.method in EUCLIDEAN_METHODS and self.distance != "euclidean":
            raise InputError(
                f"--method {self.method} takes only --distance euclidean. "
                f"For {self.distance}, use --method single, complete or average."
            )
        if self.method != "kmeans" and (self.init_labels or self.restarts or self.init != "kmeans++"):
            raise InputError(
                f"--init, --init-labels and --restarts are for k-means. --method {self.method} has no start."
            )
        if self.method == "kmeans" and self.height is not None:
            raise InputError("--height cuts a tree, and k-means makes none. Use --k, or a --method such as ward.")
        if self.init_labels and ((self.restarts or 1) > 1 or self.init != "kmeans++"):
            raise InputError("--init-labels is the one start that k-means takes. Leave out --init and --restarts.")
        if not self.init_labels:
            super().check_together()


@dataclass(frozen=True)
class AssignOptions(RowOptions):
    """Give new rows the labels of the stored clusters."""

    command: ClassVar[str] = "assign"


@dataclass(frozen=True)
class DistancesOptions(FeatureOptions):
    """Store the distance of every pair of rows."""

    command: ClassVar[str] = "distances"


@dataclass(frozen=True)
class CustomersOptions(SalesOptions):
    """Sum sales lines to each customer's recency, frequency and monetary value."""

    command: ClassVar[str] = "customers"

    customer: str | None = option(None, COLUMN, "The column that names a line's customer.")
    date: str | None = option(None, COLUMN, "The column with a line's date.")
    amount: str | None = option(None, SQL, 'A line\'s money, such as "Quantity * UnitPrice".')
    as_of: str | datetime.date | None = option(None, _DATE, "Read lines up to this day. [default: the last date]")

    def check_together(self) -> None:
        if lacking := [f"--{each}" for each in ("customer", "basket", "date", "amount") if not getattr(self, each)]:
            raise InputError(f"customers needs {', '.join(lacking)}.")
