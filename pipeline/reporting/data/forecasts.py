"""Reads the forecasts, their trial and the cohorts, and words them, for the terminal and the report alike."""

from dataclasses import dataclass
from datetime import timedelta

from pipeline.forecasting.schema import COHORTS, FORECAST_TRIALS, FORECASTS
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import join_words, shorten
from pipeline.statements import load, sql
from pipeline.text import counted, listed, money

TABLES = (FORECASTS.name, FORECAST_TRIALS.name, COHORTS.name)
# Two errors that differ by less than this share are called alike.
_ALIKE = 0.02
_SHOWN_GOODS, _LONGEST_NAME = 2, 40


@dataclass(frozen=True)
class Outlook:
    # The columns of `totals.sql`.
    totals: Record
    # The rows of `forecast_trials`, with ours first.
    trials: list[Record]
    # Rows of `forecasts`.
    most_at_risk: list[Record]

    @property
    def horizon(self) -> int:
        return _horizon(self.trials[0])

    def overview(self) -> list[str]:
        totals, end = self.totals, self.trials[0].last_day + timedelta(self.horizon)
        doing = f"spend {money(totals.amount)}" if totals.has_money else f"make {totals.visits:,.0f} visits"
        expected = (
            f"In the {counted(self.horizon, 'day')} to {end}, about {totals.buyers:,.0f} of these "
            f"{counted(totals.customers, 'customer')} should buy, and {doing}."
        )
        if not totals.has_money:
            return [expected]
        risk = f"Of the {money(totals.usual_amount)} that they usually spend, {money(totals.at_risk)} is at risk."
        if totals.halving:
            risk += (
                f" {money(totals.halving_at_risk)} of that is with {counted(totals.halving, 'customer')} "
                "expected to spend under half their usual."
            )
        return [expected, risk]

    def customers(self) -> Grid:
        """Tabulate the customers who are most at risk."""
        rows, columns = (
            self.most_at_risk,
            {"customer": [shorten(row.customer, _LONGEST_NAME) for row in self.most_at_risk]},
        )
        if self.totals.has_money:
            for heading, column in {"at risk": "at_risk", "usual": "usual_amount", "forecast": "amount"}.items():
                columns[heading] = [
                    f"{getattr(row, column):,.0f}" if row.usual_amount >= 100 else money(getattr(row, column))
                    for row in rows
                ]
        columns["chance"] = [_chance(row.chance) for row in rows]
        columns["days silent"] = [f"{row.days_silent:,}" for row in rows]
        columns["usual gap"] = [f"{row.usual_gap:,.0f}" for row in rows]
        if has_stopped := any(row.stopped for row in rows):
            names = ([shorten(good, _LONGEST_NAME) for good in row.stopped] for row in rows)
            columns["stopped buying"] = [listed(each, _SHOWN_GOODS) for each in names]
        cells = list(zip(*columns.values(), strict=True))
        return Grid("Most at risk", list(columns), cells, text_columns=[0, len(columns) - 1] if has_stopped else [0])

    def trial(self) -> Grid:
        rows, ours = self.trials, self.trials[0]
        columns = {
            "method": [row.method for row in rows],
            "AUC": ["" if row.auc is None else f"{row.auc:.3f}" for row in rows],
            "error in visits": [f"{row.visits_rmse:,.3f}" for row in rows],
        }
        if self.totals.has_money:
            columns["error in spending"] = [money(row.amount_rmse) for row in rows]
            columns["total off by"] = ["" if row.amount_bias is None else f"{row.amount_bias:+.1%}" for row in rows]
        title = f"Tried first on {ours.first_day} to {ours.last_day}, for {counted(ours.cases, 'customer')}"
        return Grid(title, list(columns), list(zip(*columns.values(), strict=True)), text_columns=[0])

    def verdict(self) -> list[str]:
        """Say how our forecast did in the trial, beside the better baseline, whether or not it won."""
        ours, *baselines = self.trials
        comparisons = []
        for noun, column in {"visits": "visits_rmse", "spending": "amount_rmse"}.items():
            if (error := getattr(ours, column)) is not None:
                best = min(getattr(each, column) for each in baselines)
                comparisons.append(f"{_compared(error, best)} in {noun}")
        sentences = [f"Beside the better of the other two, the error was {join_words(comparisons)}."]
        if ours.loss_caught is not None:
            sentences.append(
                f"The tenth of the customers most at risk made up {ours.loss_caught:.0%} of the spending that was lost."
            )
        return sentences


def read_outlook(analysis: StoredAnalysis, most_customers: int) -> Outlook:
    forecasts, query = analysis.stored[FORECASTS.name], "FROM $trials ORDER BY method <> 'basketry', method"
    trials = analysis.records(sql(query, trials=analysis.stored[FORECAST_TRIALS.name]))
    (totals,) = analysis.records(load("reporting/forecasts/totals", forecasts=forecasts))
    values = {"horizon": _horizon(trials[0]), "most": most_customers}
    return Outlook(
        totals, trials, analysis.records(load("reporting/forecasts/most_at_risk", forecasts=forecasts, **values))
    )


def read_cohorts(analysis: StoredAnalysis) -> list[list[Record]]:
    """Give each cohort's rows, in order of age, from the earliest cohort."""
    cohorts: dict[object, list[Record]] = {}
    for row in analysis.records(sql("FROM $cohorts ORDER BY cohort, age", cohorts=analysis.stored[COHORTS.name])):
        cohorts.setdefault(row.cohort, []).append(row)
    return list(cohorts.values())


def describe_cohorts(cohorts: list[list[Record]]) -> str | None:
    """Say how many new customers came back in their next month. Only whole months of later cohorts count."""
    seconds = [rows[1] for rows in cohorts if len(rows) > 1 and rows[1].is_complete and not rows[1].is_first]
    if not seconds:
        return None
    share = sum(row.active for row in seconds) / sum(row.customers for row in seconds)
    return f"Of the customers first seen after the first month, {share:.0%} bought again in their next month."


def _horizon(trial: Record) -> int:
    return int((trial.last_day - trial.first_day).days) + 1


def _chance(chance: float) -> str:
    """Write a chance, which is never quite certain."""
    return ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"


def _compared(error: float, other: float) -> str:
    if abs(error - other) <= _ALIKE * other:
        return "about the same"
    if not other:
        return "larger"
    return f"{abs(error / other - 1):.0%} {'smaller' if error < other else 'larger'}"
