"""`offers`: what each customer is likeliest to buy next.

A new item is offered by how fast other customers are trying it, and by how much likelier it is among those who have
bought what this customer has. A repeat is offered by the customer's habit, and by how far the item is one that people
repeat.
"""

from dataclasses import dataclass, replace
from datetime import date

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.recommending import scoring
from pipeline.recommending.schema import OFFERS
from pipeline.recommending.scoring import ROOM, UNIT, Cases, Model
from pipeline.results.runs import Outcome
from pipeline.sales.customers import unattributed
from pipeline.sales.model import Request, Sales
from pipeline.statements import Hint, Sql, load
from pipeline.text import counted

# New offers come from so many of the items that are tried most, by way of so many of those that most customers have.
_CANDIDATES, _KNOWN = 500, 8_000
_WEIGHTS, _WHOLE = 50, 2**14


@dataclass(frozen=True)
class Histories:
    # (customer, item_id, first_age, last_age, habit, lately)
    purchases: WorkingTable
    # The cases have `customer` too.
    cases: Cases
    model: Model


def offers(request: Request, top: int, *, repeats: bool) -> Outcome:
    workspace, engine = request.workspace, request.engine.local
    with request.opened() as sales:
        baskets = sales.lines.check_baskets(by_customer=True)
        outcome, as_of = replace(sales.spellings.outcome, baskets=baskets), sales.period.as_of
        histories = learnt(engine, sales, as_of)
        nameless = unattributed(engine, sales.lines)
    with workspace.progress.step("offers") as step:
        chosen = scoring.best(engine, histories.model, histories.cases, top)
        new = scoring.explained(engine, histories.model, histories.cases, chosen)
        named = scoring.named(engine, histories.model, with_repeats(engine, histories, new, top) if repeats else new)
        query = load("recommending/offers/offers", named=named, customers=histories.cases.table)
        step.detail = counted(workspace.stage(request.analysis, OFFERS, query), "offer")
    outcome = outcome.with_remarks(f"The offers are for the days after {as_of}.")
    if nameless:
        return outcome.with_remarks(f"{counted(nameless, 'line')} left out for having no customer or no date.")
    return outcome


def learnt(engine: DuckDB, sales: Sales, as_of: date) -> Histories:
    with engine.progress.step("histories") as step:
        query = load("recommending/offers/purchases", purchases=sales.purchases, as_of=str(as_of)).hinted(
            Hint.JOINS_AS_WRITTEN
        )
        if not (purchases := engine.create("purchases", query)).rows:
            raise InputError("No line has a customer, a basket key, an item and a date. Check --customer and --date.")
        customers = engine.create("customers", load("recommending/offers/customers", purchases=purchases))
        query = load("recommending/offers/history", purchases=purchases, customers=customers, whole=_WHOLE)
        history = engine.create("history", query)
        query = load(
            "recommending/offers/items", purchases=purchases, names=sales.items.names, customers=customers.rows
        )
        items = engine.create("offered_items", query)
        step.detail = counted(customers.rows, "customer")
    with engine.progress.step("weights") as step:
        sizes = {"candidates": min(_CANDIDATES, items.rows), "known": min(_KNOWN, items.rows)}
        with engine.counting_in_arrays():
            met = engine.create(
                "together",
                load("recommending/offers/together", history=history, items=items, **sizes).hinted(
                    Hint.JOINS_AS_WRITTEN
                ),
            )
        tables = {"together": met, "history": history, "items": items}
        weights = engine.create(
            "weights", load("recommending/offers/weights", unit=UNIT, room=ROOM, most=_WEIGHTS, **tables)
        )
        step.detail = counted(weights.rows, "weight")
    return Histories(purchases, Cases(customers, history), Model(items, weights, _WHOLE))


def with_repeats(engine: DuckDB, histories: Histories, new: Sql, top: int) -> WorkingTable:
    tables = {"purchases": histories.purchases, "customers": histories.cases.table, "items": histories.model.items}
    again = engine.create("repeats", load("recommending/offers/repeats", top=top, **tables))
    return engine.create(
        "all_offers", load("recommending/offers/with_repeats", repeats=again, new=new, top=top, **tables)
    )
