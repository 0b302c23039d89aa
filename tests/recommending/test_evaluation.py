"""`evaluate`."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import pipeline
from pipeline import InputError
from pipeline.reporting.data.analysis import Record
from pipeline.reporting.data.suggestions import verdict
from tests.recommending.shops import COLUMNS, SHOPPERS, START, shop

SALES = shop()
EVE = START + timedelta(91)
EARLIER, LATER = SALES.filter(pl.col("d") <= EVE), SALES.filter(pl.col("d") > EVE)


def figures(result, method="basketry"):
    return result.evaluation.row(by_predicate=pl.col("method") == method, named=True)


@pytest.mark.parametrize("options", [{}, {"repeats": True}, {"cap": "20%"}])
def test_offers_are_judged_as_if_the_later_days_had_not_happened(options):
    """The oracle is `offers`, on a source that ends before them. So nothing can have leaked."""
    offers = pipeline.offers(EARLIER, **options, **SHOPPERS).offers.filter(
        pl.col("customer").is_in(LATER["c"].implode())
    )
    bought = set(LATER.select("c", "i").rows())
    hits = [
        sum((who, item) in bought for item in items) for who, items in offers.group_by("customer").agg("item").rows()
    ]
    ours = figures(pipeline.evaluate(SALES, **options, **SHOPPERS))
    assert (ours["cases"], ours["hit_rate"]) == (len(hits), sum(map(bool, hits)) / len(hits))
    assert (ours["precision"], ours["coverage"]) == pytest.approx(
        (sum(hits) / len(hits) / 5, offers["item"].n_unique() / 48)
    )
    assert ours["items"] == offers["item"].n_unique()
    interval = stats.binomtest(sum(map(bool, hits)), len(hits)).proportion_ci(method="wilson")
    assert (ours["hit_rate_low"], ours["hit_rate_high"]) == pytest.approx(interval, abs=1e-4)
    assert ours["precision_high"] - ours["precision"] == pytest.approx(1.96 * stats.sem(hits) / 5)


def test_precision_is_a_share_of_the_suggestions_that_were_made():
    """With 48 items, nobody can be offered 100."""
    offers = pipeline.offers(EARLIER, top=100, **SHOPPERS).offers.filter(pl.col("customer").is_in(LATER["c"].implode()))
    bought = set(LATER.select("c", "i").rows())
    lists = offers.group_by("customer").agg("item").rows()
    hits, made = np.array([(sum((who, item) in bought for item in items), len(items)) for who, items in lists]).T
    result = pipeline.evaluate(SALES, top=100, **SHOPPERS)
    ours, precision = figures(result), hits.sum() / made.sum()
    assert ours["precision"] == pytest.approx(precision)
    assert ours["precision_high"] - precision == pytest.approx(1.96 * stats.sem(hits - precision * made) / made.mean())
    assert "1,500 baskets" in repr(result) and f"Tried on {len(lists)} customers" in repr(result)
    assert "1,500 baskets" in repr(pipeline.affinities(SALES, **COLUMNS).recommend(SALES, **COLUMNS))


@pytest.mark.parametrize(
    ("baselines", "said"),
    [
        ([(0.28, 0.01), (0.27, 0.01)], "basketry beats every baseline. The best of them is first"),
        ([(0.28, 0.01), (0.27, 0.2)], "basketry cannot be told apart from second on"),
        ([(0.33, 0.2), (0.32, 0.01)], "A baseline wins: second"),
    ],
)
def test_the_verdict_needs_every_baseline_s_own_test(baselines, said):
    rows = zip(["basketry", "first", "second"], [(0.3, None), *baselines], strict=True)
    scores = [Record(method=method, hit_rate=rate, p_value=p_value) for method, (rate, p_value) in rows]
    assert verdict(scores).startswith(said)


def test_baselines_are_what_they_say():
    result, bought = pipeline.evaluate(SALES, top=2, repeats=True, **SHOPPERS), set(LATER.select("c", "i").rows())
    customers = {*EARLIER["c"]} & {*LATER["c"]}
    ours = pipeline.offers(EARLIER, top=2, repeats=True, **SHOPPERS).offers
    ours = {who for who, item in ours.select("customer", "item").rows() if (who, item) in bought}
    first_purchases = EARLIER.group_by("c", "i").agg(pl.min("d"))
    baselines = {"best sellers": (EARLIER, 999), "recent best sellers": (EARLIER, 28)}
    for method, (lines, days) in (baselines | {"recently tried": (first_purchases, 28)}).items():
        counts = lines.group_by("i").agg(lately=(pl.col("d") > EVE - timedelta(days)).sum())
        counts = counts.join(EARLIER["i"].value_counts(), on="i")
        best = counts.sort("lately", "count", "i", descending=[True, True, False])["i"][:2]
        hit = {who for who in customers if any((who, item) in bought for item in best)}
        assert figures(result, method)["hit_rate"] == len(hit) / len(customers)
        mcnemar = stats.chi2.sf((abs(len(hit) - len(ours)) - 1) ** 2 / len(hit ^ ours), 1)
        assert figures(result, method)["p_value"] == pytest.approx(mcnemar, abs=1e-6)


@pytest.mark.parametrize("options", [{**COLUMNS, "date": "d"}, SHOPPERS])
def test_what_only_the_later_days_show_cannot_be_predicted(options):
    """There, every basket holds the same two new items, and some old baskets get them as late lines."""
    craze = pl.concat([LATER, EARLIER[:400].with_columns(d=EVE + timedelta(28))]).unique("b")
    later = pl.concat([craze.with_columns(i=pl.lit(each)) for each in ("new", "newer")])
    result = pipeline.evaluate(pl.concat([EARLIER, later]), trust="basket", **options)
    assert set(result.evaluation["hit_rate"]) == {0}
    if "customer" not in options:
        assert figures(result)["cases"] == LATER["b"].n_unique()


def test_the_verdict():
    options = {**COLUMNS, "date": "d"}
    first = pipeline.evaluate(SALES, **options)
    assert "basketry beats every baseline" in repr(first)
    assert_frame_equal(
        pipeline.evaluate(SALES.sample(fraction=1, shuffle=True), **options).evaluation, first.evaluation
    )
    unrelated = [repr(pipeline.evaluate(shop(seed, loyalty=0), **options)) for seed in range(4)]
    assert not any("beats" in each for each in unrelated)
    # For a month before the held-out days and in them, a new item is in every basket, but at first always alone.
    alone = EARLIER.filter(pl.col("d") > EVE - timedelta(20)).with_columns(b=-1 - pl.col("b"), i=pl.lit("bag"))
    swept = pl.concat([EARLIER, alone, LATER.unique("b"), LATER.with_columns(i=pl.lit("bag"))])
    assert "A baseline wins" in repr(pipeline.evaluate(swept, **options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": "1 year"}, "leaves none to learn from"),
        ({"customer": None, "repeats": True}, "Add --customer"),
        ({"customer": None, "cap": 5}, "Add --customer"),
        ({"date": "none"}, "evaluate needs --date"),
        ({"customer": "b"}, "No customer bought both"),
    ],
)
def test_what_cannot_be_evaluated(options, message):
    with pytest.raises(InputError, match=message):
        pipeline.evaluate(SALES, **SHOPPERS | options)
