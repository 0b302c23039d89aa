"""How often suggestions for baskets come true in the last 28 days, beside EASE, and what they cost at scale."""

import timeit
from datetime import timedelta
from functools import partial

import duckdb
import numpy as np
import polars as pl
from scipy import sparse

import pipeline
from tests.benchmarks import datasets
from tests.benchmarks.measure import BASKETRY, race
from tests.benchmarks.mining import DB
from tests.benchmarks.operations import count, fresh

HEADER = ("Workload", "basketry", "Beside it", "Result")
COLUMNS = {"basket": "basket", "item": "item", "quiet": True}
# EASE inverts a matrix of items by items, so it gets at most so many of the commonest.
EASE_ITEMS, RIDGES = 8_000, (1, 5, 20)


def retail():
    files = f"read_csv('{datasets.public('online-retail')}/*.csv.gz', all_varchar = true)"
    columns = "InvoiceNo AS basket, StockCode AS item, CustomerID AS customer, InvoiceDate[:10]::DATE AS day"
    return duckdb.sql(f"SELECT {columns} FROM {files} WHERE Quantity::INT >= 0").pl()


def journey(item):
    lines = pl.read_parquet(datasets.journey(item, "household_id", "transaction_timestamp"))
    names = pl.col("item").cast(pl.String).str.strip_chars()
    return lines.select("basket", names, customer="household_id", day=pl.col("transaction_timestamp").dt.date())


def split(lines):
    """The earlier lines, and the later baskets of two or more, with one item of each hidden at random."""
    first = lines["day"].max() - timedelta(27)
    earlier = lines.filter(pl.col("day") < first).select("basket", "item").unique()
    later = lines.join(earlier, on="basket", how="anti").select("basket", "item").unique().sort("basket", "item")
    later = later.filter(pl.len().over("basket") > 1).sample(fraction=1, shuffle=True, seed=0)
    # Few baskets make a noisy figure, so each then serves several times, with another item hidden.
    copies = pl.DataFrame({"copy": range(max(1, 20_000 // later["basket"].n_unique()))})
    place = pl.int_range(pl.len()).over("basket")
    later = later.with_columns(place=place, size=pl.len().over("basket")).join(copies, how="cross")
    case = pl.struct("basket", "copy").rank("dense") - 1
    return earlier, later.select("item", basket=case, is_hidden=pl.col("place") == pl.col("copy") % pl.col("size"))


def ease(earlier, later):
    """The hit rate at each ridge, of EASE on counts in which a basket weighs 1 over its size."""
    items = earlier["item"].value_counts().sort("count", "item", descending=True)["item"][:EASE_ITEMS]

    def matrix(lines, rows):
        known = lines.filter(pl.col("item").is_in(items.implode()))
        cells = known["basket"].to_numpy(), known["item"].replace_strict(items, range(len(items))).to_numpy()
        return sparse.csr_array((np.ones(len(known)), cells), (rows, len(items)))

    earlier = earlier.with_columns(pl.col("basket").rank("dense") - 1)
    sizes, cases = np.bincount(earlier["basket"]), later["basket"].max() + 1
    held, shown, hidden = (
        matrix(earlier, len(sizes)),
        *(matrix(later.filter(is_hidden=it), cases) for it in (False, True)),
    )
    gram, rates = (held.T @ (sparse.diags_array(1 / sizes) @ held)).toarray(), {}
    for ridge in RIDGES:
        weights = np.linalg.inv(gram + ridge * np.eye(len(items)))
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, -1e9)
        best = np.vstack(
            [np.argpartition(-(shown[at : at + 2000] @ weights), 5)[:, :5] for at in range(0, cases, 2000)]
        )
        rates[ridge] = hidden[np.arange(cases)[:, None], best].sum() / cases
    return rates


def completing(dataset):
    earlier, later = split(dataset())
    learnt = pipeline.affinities(earlier, **COLUMNS)
    suggested = learnt.recommend(later.filter(is_hidden=False), **COLUMNS).recommendations
    hidden = later.filter("is_hidden").with_columns(pl.col("basket").cast(pl.String))
    ours, theirs = len(hidden.join(suggested, on=["basket", "item"])) / len(hidden), ease(earlier, later)
    listed = ", ".join(f"{rate:.1%} at λ = {ridge}" for ridge, rate in theirs.items())
    return (
        f"{ours:.1%} of {len(hidden):,}",
        f"EASE: {listed}",
        f"{ours / max(theirs.values()):.3f} times the best",
    )


def at_scale():
    source, options = (
        datasets.journey_times(24),
        ["--basket", "basket", "--item", "item", "--memory-limit", "2GB", "--db", DB],
    )
    first = f"FROM '{source}' QUALIFY dense_rank() OVER (ORDER BY basket) <= 1000000"
    baskets = datasets.built("cj_1m.parquet", lambda: first)
    (learning,) = fresh({"affinities": [*BASKETRY, "affinities", source, *options]}, repeats=1)
    (scoring,) = race({"recommend": [*BASKETRY, "recommend", baskets, *options]}, repeats=1).values()
    own = learning.steps["neighbours"] + learning.steps["weights"]
    learnt = f"`affinities` on CJ x 24: {learning}, of which {own:.1f} s for {count('neighbours')} and the weights"
    return learnt, f"`recommend` for 1M baskets: {scoring}", ""


def one_basket():
    lines = retail()
    recommender = pipeline.affinities(lines, **COLUMNS).recommender()
    baskets = lines.group_by("basket").agg("item").sort("basket")["item"].to_list()[::10]
    times = np.array([timeit.timeit(partial(recommender, each), number=1) for each in baskets]) * 1000
    return f"median {np.median(times):.2f} ms, 99th percentile {np.percentile(times, 99):.2f} ms", "", ""


WORKLOADS = {
    "complete-retail": partial(completing, retail),
    "complete-cj-type": partial(completing, partial(journey, "product_type")),
    "complete-cj-product": partial(completing, partial(journey, "product_id")),
    "one-basket": one_basket,
    "suggestions-at-scale": at_scale,
}
