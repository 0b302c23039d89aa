"""`lifetimes` with pandas: its models' forecasts from sales lines, and a whole job from a Parquet file."""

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
# With no penalty, a fit often fails, or forecasts NaN. The least that works is used.
PENALTIES = (0, 1e-4, 1e-3, 1e-2, 0.1)


def summarise(lines):
    """What `summary_data_from_transaction_data` gives, many times as fast."""
    day = lines["day"].to_numpy().astype("datetime64[D]").astype(np.int32)
    days = lines["amount"].groupby([lines["customer"], day]).sum().rename_axis(["customer", "day"]).reset_index()
    totals = days.groupby("customer", sort=False).agg(
        first=("day", "first"),
        last=("day", "last"),
        visits=("day", "size"),
        amount=("amount", "sum"),
        first_amount=("amount", "first"),
    )
    repeats = totals["visits"] - 1
    spent = ((totals["amount"] - totals["first_amount"]) / repeats.clip(lower=1)).clip(lower=0)
    timing = {"frequency": repeats, "recency": totals["last"] - totals["first"], "T": day.max() - totals["first"]}
    return pd.DataFrame({**timing, "monetary_value": spent})


def expected_visits(model, summary, horizon):
    """Customers with the same timing are fitted and forecast once, which is exact, and far quicker."""
    groups = summary.groupby(TIMING)
    distinct = groups.size().reset_index(name="weight")
    timing = [distinct[column].to_numpy(float) for column in TIMING]

    def attempt(penalty):
        np.random.seed(0)
        fitted = MODELS[model](penalizer_coef=penalty).fit(*timing, weights=distinct["weight"].to_numpy())
        return np.asarray(fitted.conditional_expected_number_of_purchases_up_to_time(horizon, *timing))

    return _first_that_works(attempt)[groups.ngroup().to_numpy()]


def amount_per_visit(summary):
    spenders = summary[summary["monetary_value"] > 0]

    def attempt(penalty):
        fitted = lifetimes.GammaGammaFitter(penalizer_coef=penalty)
        fitted.fit(spenders["frequency"], spenders["monetary_value"], q_constraint=True)
        return fitted.conditional_expected_average_profit(summary["frequency"], summary["monetary_value"]).to_numpy()

    return _first_that_works(attempt)


def _first_that_works(attempt):
    for penalty in PENALTIES:
        with warnings.catch_warnings(action="ignore"), open(os.devnull, "w") as sink, redirect_stdout(sink):
            with suppress(lifetimes.utils.ConvergenceError):
                if np.isfinite(forecast := attempt(penalty)).all():
                    return forecast
    raise RuntimeError("lifetimes gives no forecast with any penalty")


def job(source, target, horizon, summariser):
    lines = pd.read_parquet(source, columns=["customer", "time", "amount"]).rename(columns={"time": "day"})
    if summariser == "own":
        summary = lifetimes.utils.summary_data_from_transaction_data(lines, "customer", "day", "amount")
        summary["monetary_value"] = summary["monetary_value"].clip(lower=0)
    else:
        summary = summarise(lines)
    visits = expected_visits("BG/NBD", summary, int(horizon))
    pd.DataFrame({"visits": visits, "amount": visits * amount_per_visit(summary)}, summary.index).to_parquet(target)


if __name__ == "__main__":
    job(*sys.argv[1:])
    os._exit(0)  # A peer is not charged for freeing its objects.
