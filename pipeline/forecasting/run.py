"""Runs the steps of `forecast` in order, and stages its tables."""

from collections.abc import Iterator
from datetime import date, timedelta

from pipeline.engines import WorkingTable
from pipeline.engines.spool import as_working_table
from pipeline.errors import InputError
from pipeline.forecasting import trials
from pipeline.forecasting.cohorts import cohorts
from pipeline.forecasting.histories import CustomerDays, History, histories_at, sum_days
from pipeline.forecasting.learning import LEARNT_CUSTOMERS, Forecast, learn
from pipeline.forecasting.schema import COHORTS, FORECAST_TRIALS, FORECASTS
from pipeline.forecasting.stopped import find_stopped
from pipeline.results.runs import Outcome
from pipeline.sales.model import Request
from pipeline.sales.window import Period, first_day
from pipeline.statements import Sql, as_table, load, sql
from pipeline.text import counted

# So many customers must have come back before the hidden days, or there is nothing to learn from.
_LEAST_RETURNING = 20
_SHORTEST_SUGGESTED = 7


def stage_forecast(request: Request, length: str) -> Outcome:
    """Stage `forecasts`, `forecast_trials` and `cohorts`, for a horizon of a length such as "90 days"."""
    local, progress, has_money = request.engine.local, request.workspace.progress, bool(request.roles.amount)
    with request.open() as sales:
        as_of = sales.period.as_of
        horizon = (as_of - first_day(as_of, length)).days + 1
        _check_span(sales.period, horizon, length)
        outcome = sales.visits.outcome
        with progress.step("histories") as step:
            days = sum_days(sales)
            ((history, _),) = histories_at(days, [as_of], horizon)
            step.detail = counted(len(history), "customer")
        with progress.step("trial"):
            scores = _try_on_last_horizon(days, as_of, horizon, has_money=has_money)
            request.workspace.stage(request.analysis, FORECAST_TRIALS, scores)
        stopped = None
        if request.roles.item:
            with progress.step("stopped") as step:
                stopped = find_stopped(sales, days, history)
                step.detail = counted(stopped.rows, "customer")
    with progress.step("forecast"):
        forecast, _ = learn(days, history).forecast(history, local.threads)
        query = _forecasts(days, history, forecast, stopped, has_money=has_money)
        request.workspace.stage(request.analysis, FORECASTS, query)
    with progress.step("cohorts"):
        request.workspace.stage(request.analysis, COHORTS, cohorts(days, as_of, has_money=has_money))
    return outcome.with_remarks(*days.remarks, *_remarks(days, history))


def _check_span(period: Period, horizon: int, length: str) -> None:
    """Refuse sales that are too short, or that end too long before `--as-of`."""
    days = [day for day in period.days if day <= period.as_of]
    if not days:
        raise InputError("No line has a date. Check --date.")
    if (period.as_of - days[-1]).days >= horizon:
        raise InputError(
            f"The sales end on {days[-1]}, so the {length} up to {period.as_of} have none to try a forecast on. "
            "Check --as-of, or lengthen --horizon."
        )
    span = (period.as_of - days[0]).days + 1
    if span < 2 * horizon:
        longest = span // 2 // 7 * 7
        remedy = f', or try --horizon "{longest} days" or less' if longest >= _SHORTEST_SUGGESTED else ""
        raise InputError(
            f"There is too little history to forecast {counted(horizon, 'day')}. That takes {2 * horizon:,}, half to "
            f"learn from and half to try the forecast on, but the sales cover {span:,}, from {days[0]} to "
            f"{period.as_of}. Give more of them{remedy}."
        )


def _try_on_last_horizon(days: CustomerDays, as_of: date, horizon: int, *, has_money: bool) -> Sql:
    """Forecast the last horizon from the days before it, and give a query for `forecast_trials`."""
    cut = as_of - timedelta(horizon)
    ((history, actuals),) = histories_at(days, [cut], horizon)
    if (returning := int((history.visits > 1).sum())) < _LEAST_RETURNING:
        raise InputError(
            f"There is too little history to forecast from. By {cut}, which is one horizon before the end, "
            f"{counted(returning, 'customer')} had bought on more than one day, and it takes {_LEAST_RETURNING}. "
            "Check --customer and --date, give more sales, or try a shorter --horizon."
        )
    ours, classic = learn(days, history).forecast(history, days.engine.local.threads)
    forecasts = {"basketry": ours, "BG/NBD": classic, "same as last period": trials.same_as_last_period(history)}
    rows = []
    for method, forecast in forecasts.items():
        scores = trials.score(forecast, history, actuals)._asdict()
        scores |= {} if has_money else {"amount_rmse": None}
        rows.append((method, *scores.values(), str(cut + timedelta(1)), str(as_of)))
    figures = dict.fromkeys(trials.Scores._fields, "DOUBLE")
    return as_table(rows, method="VARCHAR", **figures, first_day="DATE", last_day="DATE")


def _forecasts(
    days: CustomerDays, history: History, forecast: Forecast, stopped: WorkingTable | None, *, has_money: bool
) -> Sql:
    repeats, active_days, _ = history.timing
    columns = {"customer_id": history.customer_id, **forecast._asdict()}
    columns |= {"usual_visits": history.usual_visits, "usual_amount": history.usual_amount}
    columns |= {"repeats": repeats, "active_days": active_days, "days_silent": history.days_silent}
    return load(
        "forecasting/forecasts",
        figures=as_working_table(days.engine.local, "forecast_figures", columns),
        customers=days.customers,
        has_money=has_money,
        stopped=sql("coalesce(stopped, [])" if stopped else "NULL"),
        stopped_join=sql("LEFT JOIN $stopped USING (customer_id)" if stopped else "", stopped=stopped),
    )


def _remarks(days: CustomerDays, history: History) -> Iterator[str]:
    if (quiet := (history.cut - days.dates[-1]).days) >= _SHORTEST_SUGGESTED:
        yield f"The last {quiet:,} days have no sales, so every customer counts as silent since {days.dates[-1]}."
    if len(history) > LEARNT_CUSTOMERS:
        yield f"The model was learnt from a random {LEARNT_CUSTOMERS:,} customers, and then tried and used on all."
