"""`evaluate`: learn from the earlier days alone, and see how often suggestions come true in the held-out ones."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings import affinities
from pipeline.mining import encoding
from pipeline.mining.tuning import Tuning
from pipeline.recommending import offers
from pipeline.recommending.basket_weights import learn_weights
from pipeline.recommending.batches import Recipients, suggest
from pipeline.recommending.model import ItemModel, basket_model
from pipeline.recommending.schema import EVALUATION
from pipeline.results.runs import Outcome
from pipeline.sales import fees, window
from pipeline.sales.blocks import Blocks
from pipeline.sales.model import Request, Sales
from pipeline.statements import Hint, load, name, sql

_OUR_METHOD = "basketry"
# In the baseline "own favourites", a purchase counts half after this many days.
_FAVOURITES_HALF_LIFE = 60
# A 95% interval reaches this many standard errors to each side.
_CRITICAL_Z = 1.96


@dataclass(frozen=True)
class EvaluationPlan:
    """What to hold out, and which suggestions to try."""

    # The length of the held-out days, such as "28 days".
    holdout: str
    top: int
    repeats: bool
    pair_criteria: affinities.PairCriteria


class _Training(NamedTuple):
    """The earlier days' sales, as offers and the baselines learn from them."""

    # As `Sales.purchases` and `Numbering` have them.
    purchases: WorkingTable
    names: WorkingTable
    as_of: date
    blocks: Blocks


class _TestSet(NamedTuple):
    """The baskets or customers that every method is tried on, with what basketry suggested to them."""

    recipients: Recipients
    # (recipient_id, item): the right answers, which are a basket's hidden item or a customer's held-out purchases.
    relevant_items: WorkingTable
    our_suggestions: WorkingTable


def evaluate(request: Request, plan: EvaluationPlan) -> Outcome:
    """Stage `evaluation`: for customers if the sales have them, and otherwise for baskets."""
    workspace, engine = request.workspace, request.engine.local
    with request.open() as sales:
        outcome, days = sales.count_lines(), sales.period.days
        if not days or (first_test_day := window.first_day(days[-1], plan.holdout)) <= days[0]:
            sales.lines.check_baskets(by_customer=True)  # A wrong key is the first thing to put right.
            span = f"run from {days[0]} to {days[-1]}" if days else "have no dates"
            raise InputError(f"The sales {span}, so --holdout {plan.holdout!r} leaves none to learn from. Shorten it.")
        training, last_training_day = sales.before(first_test_day), first_test_day - timedelta(1)
        purchases, basket_count = sales.purchases(training.items, before=first_test_day)
        products = engine.create("products", sql("FROM $names WHERE NOT is_fee", names=training.items.names))
        excluded = [*sales.roles.exclude, *fees.among(engine, training.items.names)]
        earlier = _Training(purchases, products, last_training_day, sales.blocks)
        query = load(
            "recommending/evaluation/held_out",
            key=name("customer" if sales.roles.customer else "basket_key"),
            purchases=sales.purchases_since(first_test_day, excluded),
            training=training.lines.view,
        )
        held_out = engine.create("held_out_items", query.hinted(Hint.JOINS_AS_WRITTEN))
        if sales.roles.customer:
            test_set = _suggest_for_customers(engine, earlier, held_out, plan)
        else:
            test_set = _suggest_for_baskets(engine, training, held_out, plan)
        with workspace.progress.step("baselines"):
            count_hits = partial(
                load,
                "recommending/evaluation/hits",
                recipients=test_set.recipients.table,
                relevant_items=test_set.relevant_items,
                names=products,
                item_count=products.rows,
            )
            hits = engine.create("hits", count_hits(method=_OUR_METHOD, suggestions=test_set.our_suggestions))
            for method, suggestions in _baselines(engine, earlier, test_set.recipients, plan):
                hits = engine.append(hits, count_hits(method=method, suggestions=suggestions))
    query = load(
        "recommending/evaluation/evaluation",
        hits=hits,
        our_method=_OUR_METHOD,
        critical_z=_CRITICAL_Z,
        z_squared=round(_CRITICAL_Z**2, 4),
    )
    workspace.stage(request.analysis, EVALUATION, query)
    return replace(outcome, baskets=basket_count).with_remarks(
        f"Learnt from {days[0]} to {last_training_day}, and tried on {first_test_day} to {days[-1]}.",
        *fees.remarks(engine, training.items.names),
    )


def _suggest_for_baskets(engine: DuckDB, training: Sales, held_out: WorkingTable, plan: EvaluationPlan) -> _TestSet:
    """Hide one item of each held-out basket, and make suggestions from the rest, as `recommend` would."""
    lines = engine.create("test_lines", load("recommending/evaluation/test_lines", held_out=held_out))
    if not lines.rows:
        raise InputError("No basket of the held-out days has two items. Check --basket, or lengthen --holdout.")
    # The weights need no test against chance, and so no days or stores.
    baskets = training.baskets()
    encoded = encoding.with_counts(engine, replace(baskets, roles=replace(baskets.roles, date=None, store=None)))
    pairs = affinities.find_pairs(engine, encoded, plan.pair_criteria, Tuning(**asdict(training.blocks)))
    with engine.progress.step("suggestions"):
        model = basket_model(engine, encoded.items, learn_weights(engine, encoded, pairs))
        table = engine.create("recipients", sql("SELECT DISTINCT recipient_id, 1 AS group_id FROM $lines", lines=lines))
        query = sql(
            "SELECT recipient_id, item_id, 1 AS preference FROM $lines JOIN $items USING (item) "
            "WHERE NOT is_hidden ORDER BY recipient_id",
            lines=lines,
            items=model.items,
        )
        tested = Recipients(table, engine.create("recipient_items", query))
        query = sql("SELECT recipient_id, item FROM $lines WHERE is_hidden", lines=lines)
        return _TestSet(tested, engine.create("relevant_items", query), suggest(engine, model, tested, plan.top))


def _suggest_for_customers(
    engine: DuckDB, training: _Training, held_out: WorkingTable, plan: EvaluationPlan
) -> _TestSet:
    """Make offers to the customers who bought in both periods, as `offers` would."""
    model = offers.learn_offers(engine, *training)
    template = "SELECT recipient_id, item FROM $held_out JOIN $customers ON customer = recipient_key"
    relevant = engine.create("relevant_items", sql(template, held_out=held_out, customers=model.customers.table))
    if not relevant.rows:
        raise InputError("No customer bought both before the held-out days and in them. Lengthen --holdout.")
    with engine.progress.step("suggestions"):
        template = "FROM $table SEMI JOIN $relevant USING (recipient_id)"
        table = engine.create("recipients", sql(template, table=model.customers.table, relevant=relevant))
        customers = replace(model.customers, table=table)
        return _TestSet(
            customers, relevant, offers.choose_offers(engine, model, customers, plan.top, repeats=plan.repeats)
        )


def _baselines(
    engine: DuckDB, training: _Training, recipients: Recipients, plan: EvaluationPlan
) -> Iterator[tuple[str, WorkingTable]]:
    """Give each baseline's name and suggestions. Use them before asking for the next, which replaces their table."""
    recent = window.first_day(training.as_of, plan.holdout)
    best_sellers = partial(_best_sellers, engine, training, recipients, plan.top)
    yield "best sellers", best_sellers(date.min, only_new=not plan.repeats)
    yield "recent best sellers", best_sellers(recent, only_new=not plan.repeats)
    if plan.repeats:
        query = load(
            "recommending/evaluation/favourites",
            purchases=training.purchases,
            customers=recipients.table,
            as_of=str(training.as_of),
            half_life=_FAVOURITES_HALF_LIFE,
            top=plan.top,
        )
        favourites = engine.create("favourites", query.hinted(Hint.JOINS_AS_WRITTEN))
        new_offers = best_sellers(recent, only_new=True)
        yield "own favourites", offers.repeats_first(engine, favourites, new_offers, recipients, plan.top)


def _best_sellers(
    engine: DuckDB, training: _Training, recipients: Recipients, top: int, since: date, *, only_new: bool
) -> WorkingTable:
    """Suggest the best sellers since a day, as the fallbacks of a model with no weights."""
    values = {"names": training.names, "purchases": training.purchases, "since": str(since)}
    items = engine.create("best_sellers", load("recommending/evaluation/best_sellers", **values))
    query = load(
        "recommending/evaluation/owned_best_sellers", owned=recipients.items, items=items, top=top, only_new=only_new
    )
    owners = replace(recipients, items=engine.create("owned_best_sellers", query.hinted(Hint.JOINS_AS_WRITTEN)))
    no_weights = sql("(SELECT 0 AS item_id, 0 AS suggested, 0 AS weight WHERE false)")
    return suggest(engine, ItemModel(items, no_weights), owners, top)
