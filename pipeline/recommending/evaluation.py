"""`evaluate`: learn from the earlier days alone, and see how often suggestions come true in the held-out ones."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np

from pipeline.arrays import IntArray
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings import affinities
from pipeline.matrix import Floats
from pipeline.mining import encoding
from pipeline.mining.tuning import Tuning
from pipeline.recommending.basket_weights import learn_weights
from pipeline.recommending.batches import Recipients, suggest
from pipeline.recommending.model import basket_model
from pipeline.recommending.offers.choosing import choose, rank_by_rates
from pipeline.recommending.offers.histories import Purchases
from pipeline.recommending.offers.lists import OfferLimits
from pipeline.recommending.offers.run import OfferModel, OfferPlan, learn_offers, number_categories
from pipeline.recommending.schema import EVALUATION
from pipeline.results.runs import Outcome
from pipeline.sales import fees, window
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
    # For baskets, only its `top` counts.
    offers: OfferPlan
    pair_criteria: affinities.PairCriteria


class _Training(NamedTuple):
    """The earlier days' sales, as offers and the baselines learn from them."""

    purchases: Purchases
    # The rows of `Numbering.names` that are no fees.
    products: WorkingTable
    # As `OfferLimits` has them.
    categories: IntArray


class _TestSet(NamedTuple):
    """The baskets or customers that every method is tried on, with what basketry suggested to them."""

    recipients: Recipients
    # (recipient_id): those of them that count.
    cases: WorkingTable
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
        earlier = _Training(
            Purchases(purchases, last_training_day, sales.blocks), products, number_categories(training, plan.offers)
        )
        query = load(
            "recommending/evaluation/held_out",
            key=name("customer" if sales.roles.customer else "basket_key"),
            purchases=sales.purchases_since(first_test_day, excluded),
            training=training.lines.view,
        )
        held_out = engine.create("held_out_items", query.hinted(Hint.JOINS_AS_WRITTEN))
        model = None
        if sales.roles.customer:
            model = learn_offers(engine, earlier.purchases, earlier.categories, plan.offers)
            test_set = _suggest_for_customers(engine, model, held_out)
        else:
            test_set = _suggest_for_baskets(engine, training, held_out, plan)
        with workspace.progress.step("baselines"):
            count_hits = partial(
                load,
                "recommending/evaluation/hits",
                recipients=test_set.cases,
                relevant_items=test_set.relevant_items,
                names=products,
            )
            hits = engine.create("hits", count_hits(method=_OUR_METHOD, suggestions=test_set.our_suggestions))
            for method, suggestions in _baselines(engine, earlier, test_set.recipients, plan, model):
                hits = engine.append(hits, count_hits(method=method, suggestions=suggestions))
    query = load(
        "recommending/evaluation/evaluation",
        hits=hits,
        our_method=_OUR_METHOD,
        item_count=products.rows,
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
            "SELECT recipient_id, item_id FROM $lines JOIN $items USING (item) "
            "WHERE NOT is_hidden ORDER BY recipient_id",
            lines=lines,
            items=model.items,
        )
        tested = Recipients(table, engine.create("recipient_items", query))
        query = sql("SELECT recipient_id, item FROM $lines WHERE is_hidden", lines=lines)
        relevant = engine.create("relevant_items", query)
        return _TestSet(tested, table, relevant, suggest(engine, model, tested, plan.offers.top))


def _suggest_for_customers(engine: DuckDB, model: OfferModel, held_out: WorkingTable) -> _TestSet:
    """Make offers to the customers who bought in both periods, as `offers` would."""
    template = "SELECT recipient_id, item FROM $held_out JOIN $customers ON customer = recipient_key"
    relevant = engine.create("relevant_items", sql(template, held_out=held_out, customers=model.customers.table))
    if not relevant.rows:
        raise InputError("No customer bought both before the held-out days and in them. Lengthen --holdout.")
    with engine.progress.step("suggestions"):
        template = "FROM $table SEMI JOIN $relevant USING (recipient_id)"
        table = engine.create("recipients", sql(template, table=model.customers.table, relevant=relevant))
        # A cap is shared among all customers, since nobody knew who would come back.
        served = model.customers if model.limits.cap else replace(model.customers, table=table)
        return _TestSet(served, table, relevant, choose(engine, model.ranking, served, model.limits))


def _baselines(
    engine: DuckDB, training: _Training, recipients: Recipients, plan: EvaluationPlan, model: OfferModel | None
) -> Iterator[tuple[str, WorkingTable]]:
    """Give each baseline's name and suggestions. Use them before asking for the next, which replaces their table."""
    limits, as_of = (
        model.limits if model else OfferLimits(plan.offers.top, training.categories),
        training.purchases.as_of,
    )
    if limits.new != "category":
        # The baselines keep to what the user asked for, but may have several items of a category.
        limits = replace(limits, categories=np.arange(len(limits.categories), dtype=np.int32))
    recent = window.first_day(as_of, plan.holdout)
    counts = {"best sellers": _count_baskets(engine, training, date.min)}
    counts["recent best sellers"] = _count_baskets(engine, training, recent)
    if model:
        tried = model.trials.in_last((as_of - recent).days + 1)
        counts["recently tried"] = np.where(counts["best sellers"] > 0, tried + 1, 0)
    for method, rates in counts.items():
        any_item = replace(limits, new=None) if plan.offers.repeats else limits
        yield method, choose(engine, rank_by_rates(rates, any_item, recipients.table.rows), recipients, any_item)
    if plan.offers.repeats:
        query = load(
            "recommending/evaluation/favourites",
            purchases=training.purchases.table,
            customers=recipients.table,
            as_of=str(as_of),
            half_life=_FAVOURITES_HALF_LIFE,
        )
        favourites = replace(recipients, items=engine.create("favourites", query.hinted(Hint.JOINS_AS_WRITTEN)))
        ranking = rank_by_rates(counts["recent best sellers"], limits, recipients.table.rows)
        ranking = replace(ranking, repeat_factors=np.ones(len(limits.categories)))
        yield "own favourites", choose(engine, ranking, favourites, limits)


def _count_baskets(engine: DuckDB, training: _Training, since: date) -> Floats:
    """Give each product's baskets since a day, by item id. One is added, so that any product may be suggested."""
    values = {"names": training.products, "purchases": training.purchases.table, "since": str(since)}
    found = engine.arrays(load("recommending/evaluation/best_sellers", **values))
    return np.bincount(found["item_id"], found["baskets"] + 1, len(training.categories)).astype(np.float64)
