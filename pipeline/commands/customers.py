"""`customers`"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands import engines
from pipeline.commands.record import Command
from pipeline.options.fields import COLUMN, SQL, option
from pipeline.options.sales import DatedOptions, EngineOptions
from pipeline.purchases.schema import CUSTOMERS
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class CustomersOptions(DatedOptions, EngineOptions):
    """Sum sales lines to each customer's recency, frequency and monetary value."""

    command: ClassVar[str] = "customers"
    topic: ClassVar[str] = "Customers"
    example: ClassVar[str] = 'sales.csv --basket basket --customer customer --date date --amount "quantity * price"'

    customer: str | None = option(None, COLUMN, "The column that names a line's customer.")
    amount: str | None = option(None, SQL, 'A line\'s money, such as "Quantity * UnitPrice".')

    def check_together(self) -> None:
        self.require("customer", "basket", "date", "amount")
        super().check_together()


def work(workspace: Workspace, options: CustomersOptions) -> Outcome:
    from pipeline.purchases.summing import customers
    from pipeline.sales.roles import sales_of

    # Refunds lower what a customer has spent, so returns stay unless they are asked to go.
    columns = replace(sales_of(options), returns=options.returns or "keep")
    with engines.chosen(workspace, options) as engine:
        return customers(workspace, engine, source_of(options), columns)


COMMAND = Command(CustomersOptions, work, summaries.customers, writes=(CUSTOMERS,))
