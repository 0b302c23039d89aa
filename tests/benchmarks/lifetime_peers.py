"""`lifetimes` with pandas: its models' forecasts from sales lines, and a whole job from a Parquet file."""

import io
import os
import sys
import warnings
from contextlib import redirect_stdout, suppress

import lifetimes
import numpy as np
import pandas as pd

MODELS = {
    "BG/NBD": lifetimes.BetaGeoFitter,
    "MBG/NBD": lifetimes.ModifiedBetaGeoFitter,
    "Pareto/NBD": lifetimes.ParetoNBDFitter,
}
TIMING = ["frequency", "recency", "T"]
# A fit often fails to converge, so these are tried in turn.
SETTINGS = [{"penalty": penalty, **rest} for penalty in (0, 1e-3, 1e-2) for rest in ({}, {"tol": 1e-5})]


def summarise(lines):
    summary = lifetimes.utils.summary_data_from_transaction_data(lines, "customer", "day", "amount")
    return summary.assign(monetary_value=summary["monetary_value"].clip(lower=0))


def expected_visits(model, summary, horizon, *, is_tuned=True):
    """When tuned, customers with the same timing are fitted and forecast once, which is exact, and far quicker."""
    distinct, rows = summary.assign(weight=1), slice(None)
    if is_tuned:
        groups = summary.groupby(TIMING)
        distinct, rows = groups.size().reset_index(name="weight"), groups.ngroup().to_numpy()
    timing = [distinct[column].to_numpy(float) for column in TIMING]

    def attempt(**settings):
        np.random.seed(0)
        fitted = _fit(MODELS[model], *timing, weights=distinct["weight"].to_numpy(), **settings)
        visits = np.asarray(fitted.conditional_expected_number_of_purchases_up_to_time(horizon, *timing))
        # Its formulas overflow for some customers. They get the model's steady rate.
        steady = (fitted.params_["r"] + timing[0]) / (fitted.params_["alpha"] + timing[2]) * horizon
        return np.where(np.isfinite(visits), visits, steady)

    return _first_that_works(attempt)[rows]


def amount_per_visit(summary):
    spenders = summary[summary["monetary_value"] > 0]

    def attempt(**settings):
        values = spenders["frequency"], spenders["monetary_value"]
        fitted = _fit(lifetimes.GammaGammaFitter, *values, q_constraint=True, **settings)
        return fitted.conditional_expected_average_profit(summary["frequency"], summary["monetary_value"]).to_numpy()

    return _first_that_works(attempt)


def _fit(fitter, *values, penalty, **settings):
    with redirect_stdout(io.StringIO()):
        return fitter(penalizer_coef=penalty).fit(*values, **settings)


def _first_that_works(attempt):
    for settings in SETTINGS:
        with warnings.catch_warnings(action="ignore"), suppress(lifetimes.utils.ConvergenceError):
            if np.isfinite(forecast := attempt(**settings)).all():
                return forecast
    raise RuntimeError("lifetimes gives no forecast with any settings")


def job(source, target, horizon, manner):
    lines = pd.read_parquet(source, columns=["customer", "time", "amount"]).rename(columns={"time": "day"})
    summary = summarise(lines)
    visits = expected_visits("BG/NBD", summary, int(horizon), is_tuned=manner == "tuned")
    pd.DataFrame({"visits": visits, "amount": visits * amount_per_visit(summary)}, summary.index).to_parquet(target)


if __name__ == "__main__":
    job(*sys.argv[1:])
    os._exit(0)  # A peer is not charged for freeing its objects.
