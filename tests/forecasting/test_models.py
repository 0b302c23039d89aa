"""BG/NBD, Gamma-Gamma and the scores, against published figures, `lifetimes` and plain loops."""

from pathlib import Path

import lifetimes
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.forecasting import trials
from pipeline.forecasting.bgnbd import BgNbd, Timing, fit_bgnbd
from pipeline.forecasting.gamma_gamma import fit_gamma_gamma
from pipeline.forecasting.regression import Cases, fit_regression

# Fader, Hardie and Lee's sample of 2,357 customers, with times in weeks. x is the repeats, and zbar their mean amount.
CDNOW = pd.read_csv(Path(lifetimes.__file__).parent / "datasets" / "cdnow_customers_summary_with_transactions.csv")
TIMING = Timing(*CDNOW[["x", "t_x", "T"]].to_numpy(float).T)


def test_bgnbd_gives_the_published_fit():
    fitted = fit_bgnbd(TIMING)
    assert len(CDNOW) == 2357 and fitted == pytest.approx((0.243, 4.414, 0.793, 2.426), abs=0.0005)
    peer = lifetimes.BetaGeoFitter()
    peer.params_ = pd.Series(fitted._asdict())
    expected = peer.conditional_expected_number_of_purchases_up_to_time(39, *TIMING)
    assert fitted.expected_visits(TIMING, 39) == pytest.approx(expected)


def test_the_chance_of_buying_is_that_of_simulated_customers():
    """Those who came just once in their first 20 weeks are followed for 10 more."""
    model, random, count = BgNbd(0.8, 10, 1, 3), np.random.default_rng(0), 400_000
    first, second = random.exponential(1 / random.gamma(model.r, 1 / model.alpha, count), (2, count)).cumsum(axis=0)
    has_left = random.random(count) < random.beta(model.a, model.b, count)
    is_like = (abs(first - 8) < 1) & (has_left | (second > 20))
    chance = model.chance_of_buying(Timing(*np.array([[1.0], [8], [20]])), 10)
    assert chance[0] == pytest.approx(np.mean((~has_left & (second < 30))[is_like]), abs=0.015)


def test_a_daily_customer_s_visits_do_not_overflow():
    visits = BgNbd(0.5, 5, 0.3, 4).expected_visits(Timing(*np.array([[3000.0], [3000], [3000]])), 90)
    assert visits[0] == pytest.approx(90, rel=0.02)


def test_gamma_gamma_is_that_of_lifetimes():
    spenders = CDNOW[CDNOW["zbar"] > 0]
    visits, mean = spenders["x"], spenders["zbar"]
    expected = lifetimes.GammaGammaFitter().fit(visits, mean).conditional_expected_average_profit(visits, mean)
    totals = visits.to_numpy(float), (visits * mean).to_numpy()
    assert fit_gamma_gamma(*totals).amount_per_visit(*totals) == pytest.approx(expected.to_numpy(), rel=1e-3)


@pytest.mark.parametrize("family", ["poisson", "logistic"])
def test_regression_finds_planted_coefficients(family):
    random, periods = np.random.default_rng(0), []
    for intercept in (-0.5, 0.4):
        features, offset = random.normal(size=(2, 20_000)), random.normal(size=20_000)
        odds = np.exp(offset + np.array([0.6, -0.3]) @ features + intercept)
        outcome = random.poisson(odds) if family == "poisson" else random.binomial(1, odds / (1 + odds))
        periods.append(Cases(features, offset, outcome, 1))
    assert np.concatenate(fit_regression(periods, family)) == pytest.approx([0.6, -0.3, -0.5, 0.4], abs=0.04)


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=1))
def test_auc_counts_pairs(cases):
    pairs = [(a > b) + (a == b) / 2 for a, came in cases for b, other_came in cases if came and not other_came]
    ranking, came = map(np.array, zip(*sorted(cases), strict=True))
    assert trials._auc(ranking, came) == (pytest.approx(np.mean(pairs)) if pairs else None)
