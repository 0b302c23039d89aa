"""The command `forecast`: its options, and the call that does its work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.forecasting.schema import FORECASTS
from pipeline.options.sales import DatedOptions, EngineOptions
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class ForecastOptions(DatedOptions, EngineOptions):
    """Forecast each customer's visits and spending, and find who is slipping away."""

    command: ClassVar[str] = "forecast"
    topic: ClassVar[str] = "Customers"
    example: ClassVar[str] = 'sales.csv --basket basket --customer customer --date date --amount "quantity * price"'
    needed_roles: ClassVar[tuple[str, ...]] = ("customer", "basket", "date")


def work(workspace: Workspace, options: ForecastOptions) -> Outcome:
    raise NotImplementedError


COMMAND = Command(ForecastOptions, work, summaries.customers, writes=(FORECASTS,))
