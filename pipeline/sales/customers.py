"""Works out each customer's history: their visits, and what those add up to.

Where a basket's purchases span days, the last of them is the visit's date. Returns and refunds lower what was spent,
and are no visit.
"""

from dataclasses import dataclass, replace

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales.lines import Lines
from pipeline.sales.roles import Roles
from pipeline.sales.schema import CUSTOMERS
from pipeline.sales.window import Period
from pipeline.statements import cast, load, name, sql
from pipeline.text import counted


@dataclass(frozen=True)
class Visits:
    # One row per visit: (customer, basket_key, is_purchase, day, amount). Rows that are no purchase hold a basket's
    # returns and refunds.
    table: WorkingTable
    outcome: Outcome


def find_visits(engine: Engine, lines: Lines, roles: Roles) -> Visits:
    """Sum the lines to visits, check the baskets, and count the lines that cannot be used."""
    with engine.progress.step("purchases") as step:
        store, amount = sql("store," if roles.store else ""), name("amount") if roles.amount else cast(None, "INTEGER")
        summed = load("sales/customers/basket_days", lines=lines.view, store=store, amount=amount)
        basket_days = engine.create("basket_days", summed)
        step.detail = counted(basket_days.rows, "row")
    counts = engine.row(load("sales/customers/line_counts", basket_days=basket_days))
    total, returned, anonymous, keyless, undated = counts
    if total == returned + anonymous + keyless + undated:
        raise InputError("No line has a customer, a basket key and a date. Check --customer, --basket and --date.")
    outcome, table = lines.outcome(total, anonymous + keyless + undated, 0, returned), basket_days
    baskets, is_suspect = engine.row(load("sales/customers/suspect_baskets", basket_days=basket_days))
    if is_suspect:  # Otherwise each basket's purchases are on one row already.
        baskets = lines.check_baskets(by_customer=True)
        query = """SELECT customer, basket_key, is_purchase, max(day) AS day, sum(amount) AS amount
            FROM $basket_days WHERE day IS NOT NULL GROUP BY customer, basket_key, is_purchase"""
        table = engine.view("visits", sql(query, basket_days=basket_days))
    for role, skipped in {"customer": anonymous, "basket key": keyless, "date": undated}.items():
        if skipped:
            outcome = outcome.with_remarks(f"{counted(skipped, 'line')} skipped for having no {role}.")
    return Visits(table, replace(outcome, baskets=baskets))


def sum_visits(engine: Engine, visits: Visits, period: Period) -> tuple[WorkingTable, Outcome]:
    """Sum the visits to one row per customer, in the local engine: (customer, recency, frequency, monetary)."""
    as_of = str(period.as_of)
    spending = engine.local.create("spending", engine.fetched(load("sales/customers/spending", visits=visits.table)))
    query = """SELECT
            customer, CAST($as_of AS DATE) - last_day AS recency, frequency, CAST(monetary AS DOUBLE) AS monetary
        FROM $spending WHERE frequency > 0"""
    customers = engine.local.create("customers", sql(query, spending=spending, as_of=as_of))
    if not customers.rows:
        raise InputError(f"No customer has bought anything up to {as_of}. Check --amount and --as-of.")
    remarks = list(visits.outcome.remarks)
    remarks.insert(len(period.remarks()), f"Recency is in days before {as_of}.")  # Just after the one on the window.
    if dropped := spending.rows - customers.rows:
        remarks.append(f"{counted(dropped, 'customer')} left out for having nothing but returns and refunds.")
    return customers, replace(visits.outcome, remarks=remarks)


def spent_by_category(engine: Engine, lines: Lines) -> WorkingTable:
    """Sum each customer's spending on each category, in the local engine: (customer, category, amount)."""
    query = load("sales/customers/spent_by_category", lines=lines.view, category=lines.category)
    return engine.local.create("spent", engine.fetched(query))


def count_unattributed_lines(engine: Engine, lines: Lines) -> int:
    """Count the lines of baskets that are in no customer's history, for having no customer or no date."""
    query = "SELECT count(basket_key) FROM $lines WHERE customer IS NULL OR day IS NULL"
    return int(engine.row(sql(query, lines=lines.view))[0])


def stage(workspace: Workspace, analysis: str, customers: WorkingTable) -> None:
    workspace.stage(analysis, CUSTOMERS, sql("SELECT * FROM $customers ORDER BY customer", customers=customers))
