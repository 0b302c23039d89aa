"""`customers`: recency, frequency and monetary value, the usual features for customer segments."""

from dataclasses import replace

from pipeline.errors import InputError
from pipeline.options.clustering import CustomersOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes import sales
from pipeline.sources.source import source_of
from pipeline.statements import load, sql
from pipeline.text import counted


def customers(workspace: Workspace, options: CustomersOptions) -> Outcome:
    engine = workspace.engine
    # Refunds lower what a customer has spent, so returns stay unless they are asked to go.
    columns = replace(sales.sales_of(options), returns=options.returns or "keep")
    with (
        sales.lines(workspace, engine, source_of(options), columns) as read,
        workspace.progress.step("purchases") as step,
    ):
        step.detail = counted(engine.create("days", load("clustering/basket_days", day=read.day)), "row")
    lines, returned, nameless, keyless, undated, last = engine.row(load("clustering/purchase_counts"))
    as_of = str(options.as_of or last)
    if lines == returned + nameless + keyless + undated:
        raise InputError("No line has a customer, a basket key and a date. Check --customer, --basket and --date.")
    found = engine.create("spending", load("clustering/spending", as_of=as_of))
    kept = workspace.stage(options.name, "customers", load("clustering/customers", as_of=as_of))
    if not kept:
        raise InputError(f"No customer has a basket with a positive total up to {as_of}. Check --amount and --as-of.")
    (later,) = engine.row(sql("SELECT coalesce(sum(lines), 0) FROM days WHERE day > CAST($as_of AS DATE)", as_of=as_of))
    remarks = {
        f"{counted(nameless, 'line')} skipped for having no customer.": nameless,
        f"{counted(keyless, 'line')} skipped for having no basket key.": keyless,
        f"{counted(undated, 'line')} skipped for having no date.": undated,
        f"{counted(later, 'line')} after that day left out.": later,
        f"{counted(found - kept, 'customer')} left out for having no basket with a positive total.": found - kept,
    }
    said = [f"Recency is in days before {as_of}.", *(remark for remark, count in remarks.items() if count)]
    hidden = read.returns_left_out
    return Outcome(lines + hidden, nameless + keyless + undated, rows_returned=returned + hidden, remarks=said)
