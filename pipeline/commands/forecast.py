"""The command `forecast`: its options, and the call that does its work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands import engines
from pipeline.commands.record import Command
from pipeline.forecasting.schema import COHORTS, FORECAST_TRIALS, FORECASTS
from pipeline.options.fields import option
from pipeline.options.sales import LENGTH, DatedOptions, EngineOptions, IncludeOptions
from pipeline.reporting.terminal import forecasts
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class ForecastOptions(IncludeOptions, DatedOptions, EngineOptions):
    """Forecast each customer's visits and spending, and find who is slipping away."""

    command: ClassVar[str] = "forecast"
    topic: ClassVar[str] = "Customers"
    example: ClassVar[str] = 'sales.csv --customer customer --date date --item product --amount "quantity * price"'
    needed_roles: ClassVar[tuple[str, ...]] = ("customer", "date")

    horizon: str = option("90 days", LENGTH, "How far ahead to look. The sales must cover twice as long.")


def work(workspace: Workspace, options: ForecastOptions) -> Outcome:
    from pipeline.forecasting.run import stage_forecast
    from pipeline.sales.model import request_of

    with engines.open_engine(workspace, options) as engine:
        request = request_of(workspace, engine, options)
        roles = request.roles
        request = request.with_roles(
            item=roles.item or roles.category,
            category=request.find_category() if options.category is None else roles.category,
            # Refunds lower what was spent.
            returns=options.returns or "keep",
        )
        return stage_forecast(request, options.horizon)


COMMAND = Command(ForecastOptions, work, forecasts.summary, writes=(FORECASTS, FORECAST_TRIALS, COHORTS))
