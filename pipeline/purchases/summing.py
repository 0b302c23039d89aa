"""`customers`: recency, frequency and monetary value, the usual features for customer segments."""

from pipeline.engines import Engine, Made
from pipeline.errors import InputError
from pipeline.purchases.schema import CUSTOMERS
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import lines as sales
from pipeline.sales.roles import Sales
from pipeline.sources.source import Source
from pipeline.statements import load, sql
from pipeline.text import counted


def customers(workspace: Workspace, engine: Engine, source: Source, columns: Sales) -> Outcome:
    with sales.lines(workspace, engine, source, columns) as read:
        kept, outcome = summed(engine, read, columns)
    stage(workspace, source.schema, kept)
    return outcome


def stage(workspace: Workspace, analysis: str, kept: Made) -> None:
    workspace.stage(analysis, CUSTOMERS, sql("SELECT * FROM $customers ORDER BY customer", customers=kept))


def summed(engine: Engine, read: sales.Lines, columns: Sales) -> tuple[Made, Outcome]:
    """(customer, recency, frequency, monetary)"""
    with engine.progress.step("purchases") as step:
        days = engine.create("days", load("purchases/basket_days", lines=read.view))
        step.detail = counted(days.rows, "row")
    lines, returned, nameless, keyless, undated = engine.row(load("purchases/purchase_counts", days=days))
    if lines == returned + nameless + keyless + undated:
        raise InputError("No line has a customer, a basket key and a date. Check --customer, --basket and --date.")
    assert read.period and read.check_baskets
    baskets, needs_a_closer_look = engine.row(load("purchases/basket_signs", days=days))
    whole = days
    if needs_a_closer_look:
        baskets, whole = read.check_baskets(), engine.view("whole_baskets", load("purchases/whole_baskets", days=days))
    as_of = str(columns.window.as_of or read.period.latest)
    spending = engine.local.create("spending", engine.fetched(load("purchases/spending", baskets=whole)))
    kept = engine.local.create("customers", load("purchases/customers", spending=spending, as_of=as_of))
    if not kept.rows:
        raise InputError(f"No customer has bought anything up to {as_of}. Check --amount and --as-of.")
    dropped = spending.rows - kept.rows
    remarks = {
        f"{counted(nameless, 'line')} skipped for having no customer.": nameless,
        f"{counted(keyless, 'line')} skipped for having no basket key.": keyless,
        f"{counted(undated, 'line')} skipped for having no date.": undated,
        f"{counted(dropped, 'customer')} left out for having nothing but returns and refunds.": dropped,
    }
    outcome = read.outcome(lines, nameless + keyless + undated, 0, returned)
    outcome.baskets = baskets
    outcome.remarks += [f"Recency is in days before {as_of}.", *(remark for remark, count in remarks.items() if count)]
    return kept, outcome
