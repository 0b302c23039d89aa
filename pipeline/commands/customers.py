"""The `customers` command."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands import engines
from pipeline.commands.record import Command
from pipeline.options.sales import DatedOptions, EngineOptions
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome
from pipeline.sales.schema import CUSTOMERS

if TYPE_CHECKING:
    from pipeline.engines import Engine
    from pipeline.results.workspace import Workspace
    from pipeline.sales.model import Request


@dataclass(frozen=True)
class CustomersOptions(DatedOptions, EngineOptions):
    """Sum sales lines to each customer's recency, frequency and monetary value."""

    command: ClassVar[str] = "customers"
    topic: ClassVar[str] = "Customers"
    example: ClassVar[str] = 'sales.csv --basket basket --customer customer --date date --amount "quantity * price"'
    needed_roles: ClassVar[tuple[str, ...]] = ("customer", "basket", "date", "amount")


def request_of_customers(
    workspace: Workspace, engine: Engine, options: CustomersOptions, mix: str | None = None
) -> Request:
    """Request the sales with no items, and by default with their returns, since refunds lower what was spent."""
    from pipeline.sales.model import request_of

    request = request_of(workspace, engine, options)
    return request.with_roles(returns=options.returns or "keep", item=None, label=(), category=mix)


def work(workspace: Workspace, options: CustomersOptions) -> Outcome:
    from pipeline.sales import customers

    with (
        engines.open_engine(workspace, options) as engine,
        request_of_customers(workspace, engine, options).open() as sales,
    ):
        summed, outcome = customers.sum_visits(engine, sales.visits, sales.period)
    customers.stage(workspace, options.name, summed)
    return outcome


COMMAND = Command(CustomersOptions, work, summaries.customers, writes=(CUSTOMERS,))
