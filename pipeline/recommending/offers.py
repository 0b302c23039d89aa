"""`offers`: what each customer is likeliest to buy next.

A new item is ranked by how fast other customers are trying it, and by how much likelier it is among those who have
bought what this customer has. A repeat is ranked by how often the customer has bought it, and by how often people buy
that item again.
"""

from dataclasses import dataclass, replace
from datetime import date

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.recommending.batches import Recipients, suggest, with_names
from pipeline.recommending.model import ITEM_ID_LIMIT, WEIGHT_SCALE, ItemModel
from pipeline.recommending.schema import OFFERS
from pipeline.results.runs import Outcome
from pipeline.sales.customers import count_unattributed_lines
from pipeline.sales.model import Request, Sales
from pipeline.statements import Hint, Sql, load, sql
from pipeline.text import counted

# In a customer's preferences, a purchase counts half after this many days.
_PREFERENCE_HALF_LIFE = 60
# Each customer's preferences are whole numbers that sum to about this value.
_PREFERENCE_TOTAL = 2**14
# A customer counts as evidence for 1 over the number of their items. That is multiplied by this, to be a whole number.
_CUSTOMER_WEIGHT_SCALE = 1e9

# An item's trial rate is how fast customers are buying it for the first time. Such a purchase counts half after this
# many days.
_TRIAL_HALF_LIFE = 14
# This share of the customers is added to those who never bought an item, so that its trial rate is always finite.
_EXTRA_NON_BUYERS = 0.02
# New offers are chosen among this many items: those with the highest trial rates.
_CANDIDATES = 500
# Only this many items have weights for the candidates: those with the most buyers.
_PREDICTORS = 8_000
# Each predictor keeps this many of its largest weights.
_WEIGHTS_PER_ITEM = 50
# This many average customers are added to a predictor's buyers, so that a rare item's luck counts for less.
_SHRINKAGE_CUSTOMERS = 20
# A weight rises with this power of the confidence: the share of the predictor's buyers who bought the candidate too.
_CONFIDENCE_EXPONENT = 2
# A weight falls with this power of the candidate's popularity. With equal exponents, it would go by lift.
_POPULARITY_EXPONENT = 1.6

# Purchases are counted twice, with these half-lives in days. The long-term count ranks a customer's repeats, and the
# short-term count against it gives an item's trend.
_LONG_HALF_LIFE, _SHORT_HALF_LIFE = 120, 14
# An item's share of repeat purchases is smoothed by adding these to its repeats and to its purchases.
_PRIOR_REPEATS, _PRIOR_PURCHASES = 1, 4
# An item's trend is a ratio, which is smoothed by adding this many purchases above and below.
_TREND_PRIOR_PURCHASES = 2
# The trend is raised to this power, which damps it.
_TREND_EXPONENT = 0.75


@dataclass(frozen=True)
class OfferModel:
    """What was learnt from the customers' purchases."""

    # (customer, item_id, days_since_first, days_since_last, long_term_count, short_term_count)
    customer_items: WorkingTable
    # Their table has the columns `customer` and `item_count` too, which is how many different items each has bought.
    customers: Recipients
    # It scores the items that are new to a customer. Its items have the column `repeat_factor` too.
    item_model: ItemModel


def stage_offers(request: Request, top: int, *, repeats: bool) -> Outcome:
    """Learn from the sales, and stage `offers` for every customer."""
    workspace, engine = request.workspace, request.engine.local
    with request.open() as sales:
        baskets = sales.lines.check_baskets(by_customer=True)
        outcome, as_of = replace(sales.spellings.outcome, baskets=baskets), sales.period.as_of
        model = learn_offers(engine, sales, as_of)
        unused_lines = count_unattributed_lines(engine, sales.lines)
    with workspace.progress.step("offers") as step:
        offers = choose_offers(engine, model, model.customers, top, repeats=repeats)
        query = sql(
            "SELECT customer, rank, item, label, score, because "
            "FROM $offers JOIN $customers USING (recipient_id) ORDER BY recipient_id, rank",
            offers=with_names(engine, model.item_model, offers),
            customers=model.customers.table,
        )
        step.detail = counted(workspace.stage(request.analysis, OFFERS, query), "offer")
    outcome = outcome.with_remarks(f"The offers are for the days after {as_of}.")
    if unused_lines:
        return outcome.with_remarks(f"{counted(unused_lines, 'line')} left out for having no customer or no date.")
    return outcome


def learn_offers(engine: DuckDB, sales: Sales, as_of: date) -> OfferModel:
    """Sum up each customer's purchases as they stand on a day, and learn which items lead to which."""
    with engine.progress.step("histories") as step:
        query = load(
            "recommending/offers/customer_items",
            purchases=sales.purchases,
            as_of=str(as_of),
            long_half_life=_LONG_HALF_LIFE,
            short_half_life=_SHORT_HALF_LIFE,
        )
        customer_items = engine.create("customer_items", query.hinted(Hint.JOINS_AS_WRITTEN))
        if not customer_items.rows:
            raise InputError("No line has a customer, a basket key, an item and a date. Check --customer and --date.")
        customers = _customers(engine, customer_items)
        query = load(
            "recommending/offers/items",
            customer_items=customer_items,
            names=sales.items.names,
            customer_count=customers.table.rows,
            trial_half_life=_TRIAL_HALF_LIFE,
            long_half_life=_LONG_HALF_LIFE,
            extra_non_buyers=_EXTRA_NON_BUYERS,
            prior_repeats=_PRIOR_REPEATS,
            prior_purchases=_PRIOR_PURCHASES,
            trend_prior=_TREND_PRIOR_PURCHASES,
            trend_exponent=_TREND_EXPONENT,
        )
        items = engine.create("offered_items", query)
        step.detail = counted(customers.table.rows, "customer")
    with engine.progress.step("weights") as step:
        weights = _learn_weights(engine, customers.items, items)
        step.detail = counted(weights.rows, "weight")
    return OfferModel(customer_items, customers, ItemModel(items, weights, WEIGHT_SCALE * _PREFERENCE_TOTAL))


def choose_offers(engine: DuckDB, model: OfferModel, customers: Recipients, top: int, *, repeats: bool) -> WorkingTable:
    """Choose the offers for these customers, in the columns that `suggest` gives."""
    new_offers = suggest(engine, model.item_model, customers, top)
    if not repeats:
        return new_offers
    query = load(
        "recommending/offers/repeats",
        customer_items=model.customer_items,
        customers=customers.table,
        items=model.item_model.items,
        top=top,
    )
    return repeats_first(engine, engine.create("repeats", query), new_offers, customers, top)


def repeats_first(engine: DuckDB, repeats: Sql, new_offers: Sql, customers: Recipients, top: int) -> WorkingTable:
    """Rank new offers after the repeats. A customer who has bought `top` different items has no room for any."""
    query = sql(
        "FROM $repeats UNION ALL SELECT recipient_id, item_id, rank + item_count, score, reason_ids "
        "FROM $new_offers JOIN $customers USING (recipient_id) WHERE rank + item_count <= $top",
        repeats=repeats,
        new_offers=new_offers,
        customers=customers.table,
        top=top,
    )
    return engine.create("all_offers", query)


def _customers(engine: DuckDB, customer_items: WorkingTable) -> Recipients:
    """Number the customers, and work out their preferences for the items that they have bought."""
    query = sql(
        "SELECT CAST(row_number() OVER (ORDER BY customer) AS INTEGER) AS recipient_id, 1 AS group_id, customer, "
        "count(*) AS item_count, min(days_since_last) AS days_since_visit FROM $customer_items GROUP BY customer",
        customer_items=customer_items,
    )
    customers = engine.create("customers", query)
    query = load(
        "recommending/offers/preferences",
        customer_items=customer_items,
        customers=customers,
        half_life=_PREFERENCE_HALF_LIFE,
        preference_total=_PREFERENCE_TOTAL,
        customer_weight_scale=_CUSTOMER_WEIGHT_SCALE,
    )
    return Recipients(customers, engine.create("preferences", query))


def _learn_weights(engine: DuckDB, preferences: WorkingTable, items: WorkingTable) -> WorkingTable:
    """Learn `ItemModel.weights` from which items the same customers have bought."""
    query = load(
        "recommending/offers/shared_buyers",
        preferences=preferences,
        items=items,
        candidates=min(_CANDIDATES, items.rows),
        predictors=min(_PREDICTORS, items.rows),
    )
    with engine.counting_in_arrays():
        shared_buyers = engine.create("shared_buyers", query.hinted(Hint.JOINS_AS_WRITTEN))
    query = load(
        "recommending/offers/weights",
        shared_buyers=shared_buyers,
        preferences=preferences,
        items=items,
        shrinkage=_SHRINKAGE_CUSTOMERS,
        confidence_exponent=_CONFIDENCE_EXPONENT,
        popularity_exponent=_POPULARITY_EXPONENT,
        weight_scale=WEIGHT_SCALE,
        per_item=_WEIGHTS_PER_ITEM,
        id_limit=ITEM_ID_LIMIT,
    )
    return engine.create("weights", query)
