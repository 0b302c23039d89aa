"""`customers`"""

from __future__ import annotations

import datetime
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.fields import (
    COLUMN,
    SQL,
    Kind,
    option,
)
from pipeline.options.sales import SalesOptions
from pipeline.purchases.schema import CUSTOMERS
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace

_DATE = Kind("DATE", "a date such as 2024-12-31", lambda value: str(datetime.datetime.fromisoformat(str(value)).date()))


@dataclass(frozen=True)
class CustomersOptions(SalesOptions):
    """Sum sales lines to each customer's recency, frequency and monetary value."""

    command: ClassVar[str] = "customers"

    customer: str | None = option(None, COLUMN, "The column that names a line's customer.")
    date: str | None = option(None, COLUMN, "The column with a line's date.")
    amount: str | None = option(None, SQL, 'A line\'s money, such as "Quantity * UnitPrice".')
    as_of: str | datetime.date | None = option(None, _DATE, "Read lines up to this day. [default: the last date]")

    def check_together(self) -> None:
        if lacking := [f"--{each}" for each in ("customer", "basket", "date", "amount") if not getattr(self, each)]:
            raise InputError(f"customers needs {', '.join(lacking)}.")


def work(workspace: Workspace, options: CustomersOptions) -> Outcome:
    from pipeline.purchases.summing import customers
    from pipeline.sources.shapes.sales import sales_of

    # Refunds lower what a customer has spent, so returns stay unless they are asked to go.
    columns = replace(sales_of(options), returns=options.returns or "keep")
    return customers(workspace, source_of(options), columns, str(options.as_of) if options.as_of else None)


COMMAND = Command(CustomersOptions, work, summaries.customers, writes=(CUSTOMERS,))
