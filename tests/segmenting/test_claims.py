"""What `segment` says of its segments is true of their customers."""

import gzip
import re

import numpy as np
import polars as pl
import pytest
from scipy import stats

import pipeline
from pipeline import InputError
from pipeline.segmenting import naming, validation
from pipeline.segmenting.summaries import CategoryShare, SegmentSummary
from tests.segmenting.shops import COLUMNS, MIX, alike, by_taste, by_worth

# What a reader takes each word to mean, of a segment's customers and of all customers.
MEANINGS = {
    "recent": lambda own, every: own["recency"].median() <= min(31, every["recency"].median()),
    "fading": lambda own, every: 20 < own["recency"].median() <= 180,
    "lapsed": lambda own, every: own["recency"].median() >= 90,
    "^(best|regulars|big)": lambda own, every: own["recency"].median() <= 90,
    "best": lambda own, every: own["monetary"].median() > every["monetary"].quantile(0.75),
    "regulars": lambda own, every: own["frequency"].median() >= max(4, every["frequency"].median()),
    "big spenders": lambda own, every: min(own["monetary"].median(), own["monetary"].mean()) > every["monetary"].mean(),
    "one-time": lambda own, every: (own["frequency"] == 1).mean() > 0.6,
    "occasional": lambda own, every: own["frequency"].median() <= 10.5,
    "light": lambda own, every: own["monetary"].median() < every["monetary"].median(),
}


def check_claims(result):
    every = result.customers.join(result.members, on="customer")
    for name in result.segments["name"]:
        for word, is_true in MEANINGS.items():
            assert not re.search(word, name.lower()) or is_true(every.filter(segment=name), every), (name, word)
    assert result.segments["name"].is_unique().all()
    verdict, unstable = repr(result).splitlines()[-1], result.segments.filter(pl.col("stability") < 0.75)["cluster"]
    if 0 < len(unstable) < len(result.segments):
        said = re.search(r"Segments? ([\d, and]+) (is|are) not stable", verdict)[1]
        assert list(map(int, re.findall(r"\d+", said))) == unstable.to_list()
    assert ("These are" in verdict) <= unstable.is_empty()


@pytest.mark.parametrize("k", [None, 8])
def test_names_are_true_of_real_shops(public, k):
    rows = [line.split() for line in gzip.decompress((public / "exports/cdnow.txt.gz").read_bytes()).splitlines()[1:]]
    cdnow = pl.DataFrame(
        [(int(c), b, d.decode(), float(x)) for b, (c, d, _, x) in enumerate(rows)], [*"cbdx"], orient="row"
    )
    ta_feng = pl.read_parquet(public / "ta_feng.parquet").group_by(b="basket", c="customer", d="date")
    for sales in (cdnow.with_columns(pl.col("d").str.to_date("%Y%m%d")), ta_feng.agg(x=pl.sum("amount"))):
        check_claims(pipeline.segment(sales, k=k, **COLUMNS))


@pytest.mark.parametrize(("customers", "visits"), [(60, 2), (600, 0.5), (600, 5), (300, 60)])
def test_customers_who_are_all_alike_get_true_names_and_no_real_segments(customers, visits):
    result = pipeline.segment(alike(0, customers, visits), k="4..6", **COLUMNS)
    check_claims(result)
    assert "The data has no real segments" in repr(result)


def test_a_name_is_true_on_the_night_that_it_is_given():
    random = np.random.default_rng(0)

    def segment(cluster):
        recency, frequency, monetary, mean = np.exp(random.uniform(0, [6.5, 4, 5, 5])).round().tolist()
        shares = random.dirichlet([random.choice([0.3, 30])] * 4)
        traits = [
            CategoryShare(value, share, 0.25)
            for value, share in zip(["a", "b", "a and b", "c, d"], shares, strict=True)
        ]
        ranks = random.random(4).tolist()
        return SegmentSummary(cluster, 10, 12 * monetary, recency, frequency, monetary, *ranks, mean, traits)

    for _ in range(300):
        segments = [segment(cluster) for cluster in range(1, 9)]
        for is_by_mix in (False, True):
            given = naming.names(segments, is_by_mix=is_by_mix)
            assert len(set(given.values())) == 8 and not naming.misnamed(given, segments, is_by_mix=is_by_mix)


@pytest.mark.parametrize(
    ("stabilities", "has_gaps", "verdict"),
    [
        ([0.9, 0.9, 0.9], [False, False, True], "Segment 3 is real: .* Segments 1 and 2 are stable, but with no gap"),
        ([1, 1, 0.6], [False] * 3, "no real segments .* Segments 1 and 2 are stable, .* Segment 3 is not stable"),
        ([1, 0.7, 1], [True] * 3, r"Segments 1 and 3 are real: [^.]*\. Segment 2 is not stable"),
    ],
)
def test_the_verdict_tells_of_each_segment(stabilities, has_gaps, verdict):
    assert re.search(verdict, validation.verdict(dict(enumerate(stabilities, 1)), dict(enumerate(has_gaps, 1))))


def shown_traits(result):
    return set(re.findall(r"(\w+): (v\d+)", repr(result)))


def test_a_random_column_is_seldom_beyond_chance():
    sales, random = alike(0, 600, 5), np.random.default_rng(0)
    tables = (
        pl.DataFrame({"c": range(600), "x": [f"v{each}" for each in random.integers(90, size=600)]}) for _ in range(20)
    )
    assert sum(bool(shown_traits(pipeline.segment(sales, k=4, profile=each, **COLUMNS))) for each in tables) <= 1


def test_traits_are_shown_by_fisher_s_test_with_allowance_for_all_of_them():
    sales, random = by_worth(), np.random.default_rng(0)
    kinds = np.arange(300) % 3
    table = pl.DataFrame({"c": range(300)}).with_columns(
        pl.Series(
            f"t{at}", np.where((kinds == at % 3) & (random.random(300) < 0.04 * at), 0, random.integers(20, size=300))
        )
        for at in range(9)
    )
    table = table.select("c", *(pl.format("v{}", f"t{at}").alias(f"t{at}") for at in range(9)))
    result, expected = pipeline.segment(sales, k=3, profile=table, **COLUMNS), set()
    for row in result.profiles.to_dicts():
        holders = (table[row["attribute"]] == row["value"]).sum()
        if stats.hypergeom.sf(row["customers"] - 1, 300, holders, 100) <= 0.05 / len(result.profiles):
            expected.add((row["attribute"], row["value"]))
    assert shown_traits(result) == expected and 2 < len(expected) < 9


def test_a_profile_cannot_have_the_column_of_the_mix():
    with pytest.raises(InputError, match="has the name of --mix"):
        pipeline.segment(by_taste(customers=50), profile=pl.DataFrame({"c": [1], "aisle": ["A01"]}), **MIX)


def test_a_taste_that_is_spread_over_many_small_categories_is_named():
    traits = [CategoryShare(f"k{at}", 0.0015 if at < 400 else 0.00025, 0.0005) for at in range(2000)]
    segment = SegmentSummary(1, 10, 100, 1, 1, 10, 1, 0.5, 0.5, 0.5, 10, traits)
    assert naming.description(segment, is_by_mix=True).startswith("Spend 0.15% on k0 (all customers: 0.05%)")
