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
# A total that was off by more than this share gets a word of warning.
_FAR_OFF = 0.15
# Cents are left out if the first so many customers each have at least this much at risk.
_LEADING_ROWS, _LEAST_WITHOUT_CENTS = 15, 10
# Headings, and their columns.
_MONEY_AT_RISK = {"at risk": "shortfall", "usual": "usual_amount", "forecast": "amount"}
_VISITS_AT_RISK = {"visits at risk": "shortfall", "usual": "usual_visits", "forecast": "visits"}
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
        return int((self.trials[0].last_day - self.trials[0].first_day).days) + 1

    def overview(self) -> list[str]:
        totals, end = self.totals, self.trials[0].last_day + timedelta(self.horizon)
        doing = f"spend {money(totals.amount)}" if totals.has_money else f"make {totals.visits:,.0f} visits"
        expected = (
            f"In the {counted(self.horizon, 'day')} to {end}, about {totals.buyers:,.0f} of these "
            f"{counted(totals.customers, 'customer')} should buy, and {doing}."
        )
        if not totals.has_money:
            return [expected]
        risk = f"They usually spend {money(totals.usual_amount)}."
        if totals.slipping:
            risk += f" The forecast is lower for {totals.slipping:,}, which puts {money(totals.at_risk)} at risk."
        if totals.halving:
            risk += f" For {totals.halving:,} of those, it is over half of their spending."
        return [expected, risk]

    def customers(self) -> Grid:
        """Tabulate the customers who are most at risk."""
        rows, has_money = self.most_at_risk, self.totals.has_money
        columns = {"customer": [shorten(row.customer, _LONGEST_NAME) for row in rows]}
        places = 1 if not has_money else 0 if rows[:_LEADING_ROWS][-1].shortfall >= _LEAST_WITHOUT_CENTS else 2
        for heading, column in (_MONEY_AT_RISK if has_money else _VISITS_AT_RISK).items():
            columns[heading] = [f"{getattr(row, column):,.{places}f}" for row in rows]
        columns["chance of buying"] = [_chance(row.chance) for row in rows]
        columns["days silent"] = [f"{row.days_silent:,}" for row in rows]
        columns["usual gap"] = ["" if row.usual_gap is None else f"{row.usual_gap:,.0f}" for row in rows]
        if has_stopped := any(row.stopped for row in rows):
            names = ([shorten(good, _LONGEST_NAME) for good in row.stopped] for row in rows)
            columns["stopped buying"] = [listed(each, _SHOWN_GOODS) for each in names]
        cells = list(zip(*columns.values(), strict=True))
        words = [0, len(columns) - 1] if has_stopped else [0]
        return Grid("Most at risk", list(columns), cells, words, total=self.totals.slipping, noun="customers")

    def trial(self) -> Grid:
        rows, ours = self.trials, self.trials[0]
        columns = {
            "method": [row.method for row in rows],
            "AUC": ["" if row.auc is None else f"{row.auc:.3f}" for row in rows],
            "RMSE of visits": [f"{row.visits_rmse:,.3f}" for row in rows],
        }
        if self.totals.has_money:
            columns["RMSE of spending"] = [money(row.amount_rmse) for row in rows]
            columns["total off by"] = ["" if row.amount_bias is None else f"{row.amount_bias:+.1%}" for row in rows]
        title = f"Tried first on {ours.first_day} to {ours.last_day}, for {counted(ours.cases, 'customer')}"
        return Grid(title, list(columns), list(zip(*columns.values(), strict=True)), text_columns=[0])

    def verdict(self) -> list[str]:
        """Say how our forecast did in the trial, beside the better baseline, whether or not it won."""
        ours, *baselines = self.trials
        comparisons = {
            noun: _compared(error, min(getattr(each, column) for each in baselines))
            for noun, column in {"visits": "visits_rmse", "spending": "amount_rmse"}.items()
            if (error := getattr(ours, column)) is not None
        }
        words = [f"{comparison} in {noun}" for noun, comparison in comparisons.items()]
        if len(words) > len(set(comparisons.values())):
            words[-1] = "spending"
        sentences = [
            f"Beside the better of the other two, a customer's error was {join_words(words)}.",
            f"In each tenth of the customers, the share who bought was within {ours.calibration_gap * 100:.1f} points "
            "of their chance.",
        ]
        if ours.loss_caught is not None:
            sentences.append(f"The tenth most at risk made up {ours.loss_caught:.0%} of the spending that was lost.")
        return [*sentences, *self.cautions()]

    def cautions(self) -> list[str]:
        if abs(bias := self.trials[0].amount_bias or 0) <= _FAR_OFF:
            return []
        return [
            f"In a trial, the total was far too {'high' if bias > 0 else 'low'}, as happens with a season or a "
            "trend that the sales have not shown before. Trust the order of the customers more than the totals."
        ]


def read_outlook(analysis: StoredAnalysis, most_customers: int) -> Outlook:
    forecasts, query = analysis.stored[FORECASTS.name], "FROM $trials ORDER BY method <> 'basketry', method"
    trials = analysis.records(sql(query, trials=analysis.stored[FORECAST_TRIALS.name]))
    (totals,) = analysis.records(load("reporting/forecasts/totals", forecasts=forecasts))
    query = load("reporting/forecasts/most_at_risk", forecasts=forecasts, most=most_customers)
    return Outlook(totals, trials, analysis.records(query))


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


def _chance(chance: float) -> str:
    """Write a chance, which is never quite certain."""
    return ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"


def _compared(error: float, other: float) -> str:
    if abs(error - other) <= _ALIKE * other:
        return "about the same"
    if not other:
        return "larger"
    return f"{abs(error / other - 1):.0%} {'smaller' if error < other else 'larger'}"
