"""Scores forecasts against what the customers went on to do."""

from typing import NamedTuple

import numpy as np

from pipeline.forecasting.histories import Actuals, History
from pipeline.forecasting.learning import Forecast
from pipeline.matrix import Flags, Floats


class Scores(NamedTuple):
    """These are columns of `forecast_trials`."""

    cases: int
    auc: float | None
    brier: float
    visits_rmse: float
    amount_rmse: float
    amount_bias: float | None
    calibration_gap: float
    loss_caught: float | None


def same_as_last_period(history: History) -> Forecast:
    return Forecast(np.sign(history.last_visits), history.last_visits, history.last_amount)


def score(forecast: Forecast, history: History, actuals: Actuals) -> Scores:
    came, total = actuals.visits > 0, actuals.amount.sum()
    # The expected visits order those whose chances are equal, as all are 0 or 1 in "same as last period".
    ranking = forecast.chance + 1e-9 * forecast.visits
    order = np.argsort(ranking)
    return Scores(
        cases=len(history),
        auc=_auc(ranking[order], came[order]),
        brier=float(np.mean((forecast.chance - came) ** 2)),
        visits_rmse=_rmse(forecast.visits, actuals.visits),
        amount_rmse=_rmse(forecast.amount, actuals.amount),
        amount_bias=float(forecast.amount.sum() / total - 1) if total > 0 else None,
        calibration_gap=_calibration_gap(ranking[order], (forecast.chance - came)[order]),
        loss_caught=loss_caught(history.usual_amount - forecast.amount, history.usual_amount - actuals.amount),
    )


def loss_caught(risk: Floats, shortfall: Floats) -> float | None:
    """Of all the shortfalls above 0, give the share of the tenth of the customers with the highest risk."""
    lost, listed = np.maximum(shortfall, 0), max(1, len(risk) // 10)
    return float(lost[np.argpartition(-risk, listed - 1)[:listed]].sum() / lost.sum()) if lost.any() else None


def _rmse(forecast: Floats, actual: Floats) -> float:
    return float(np.sqrt(np.mean((forecast - actual) ** 2)))


def _auc(ascending: Floats, came: Flags) -> float | None:
    """The share of pairs in which one who came ranks above one who did not. A tie counts half."""
    comers, others = ascending[came], ascending[~came]
    if not (len(comers) and len(others)):
        return None
    wins = others.searchsorted(comers, "left") + others.searchsorted(comers, "right")
    return float(wins.mean() / (2 * len(others)))


def _calibration_gap(ascending: Floats, errors: Floats) -> float:
    """The largest mean error in any tenth of the customers. Those who tie are never parted."""
    starts = np.unique(ascending.searchsorted(ascending[np.arange(10) * len(ascending) // 10]))
    return max(abs(float(part.mean())) for part in np.split(errors, starts[1:]))
