"""Each customer's history: their visits, their purchases, and what those add up to.

A purchase is a line that is neither a return nor a refund. A visit is a customer's basket that holds a purchase.
Where a basket's purchases span days, the last of them is its date. Returns and refunds lower what was spent, and
are no visit.
"""

from dataclasses import dataclass, replace

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales.lines import Lines
from pipeline.sales.schema import CUSTOMERS
from pipeline.sales.window import Period
from pipeline.statements import load, sql
from pipeline.text import counted


@dataclass(frozen=True)
class Visits:
    # (customer, basket_key, is_purchase, day, amount). A row that is no purchase has a basket's returns and refunds.
    table: WorkingTable
    outcome: Outcome


def visits(engine: Engine, lines: Lines, basket_days: WorkingTable) -> Visits:
    count, returned, nameless, keyless, undated = engine.row(load("sales/customers/purchase_counts", days=basket_days))
    if count == returned + nameless + keyless + undated:
        raise InputError("No line has a customer, a basket key and a date. Check --customer, --basket and --date.")
    outcome, table = lines.outcome(count, nameless + keyless + undated, 0, returned), basket_days
    baskets, needs_a_closer_look = engine.row(load("sales/basket_signs", days=basket_days))
    if needs_a_closer_look:  # Otherwise each basket's purchases are on one row already.
        baskets = lines.check_baskets(by_customer=True)
        table = engine.view("visits", load("sales/customers/visits", days=basket_days))
    for lacking, skipped in {"customer": nameless, "basket key": keyless, "date": undated}.items():
        if skipped:
            outcome = outcome.with_remarks(f"{counted(skipped, 'line')} skipped for having no {lacking}.")
    return Visits(table, replace(outcome, baskets=baskets))


def summed(engine: Engine, visited: Visits, period: Period) -> tuple[WorkingTable, Outcome]:
    """(customer, recency, frequency, monetary), in the local engine."""
    as_of, outcome = str(period.as_of), visited.outcome
    spending = engine.local.create("spending", engine.fetched(load("sales/customers/spending", baskets=visited.table)))
    kept = engine.local.create("customers", load("sales/customers/customers", spending=spending, as_of=as_of))
    if not kept.rows:
        raise InputError(f"No customer has bought anything up to {as_of}. Check --amount and --as-of.")
    remarks = list(outcome.remarks)
    remarks.insert(len(period.remarks()), f"Recency is in days before {as_of}.")
    if dropped := spending.rows - kept.rows:
        remarks.append(f"{counted(dropped, 'customer')} left out for having nothing but returns and refunds.")
    return kept, replace(outcome, remarks=remarks)


def spent_by_category(engine: Engine, lines: Lines) -> WorkingTable:
    """(customer, category, amount), in the local engine."""
    query = load("sales/customers/spent_by_category", lines=lines.view, text=lines.category)
    return engine.local.create("spent", engine.fetched(query))


def unattributed(engine: Engine, lines: Lines) -> int:
    """How many lines of baskets are in no customer's history, for having no customer or no date."""
    query = "SELECT count(basket_key) FROM $lines WHERE customer IS NULL OR day IS NULL"
    return int(engine.row(sql(query, lines=lines.view))[0])


def stage(workspace: Workspace, analysis: str, customers: WorkingTable) -> None:
    workspace.stage(analysis, CUSTOMERS, sql("SELECT * FROM $customers ORDER BY customer", customers=customers))
