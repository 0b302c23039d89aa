"""`offers`: what each customer is likeliest to buy next.

A new item is ranked by how fast other customers are trying it, and by how much likelier it is among those who have
bought what this customer has. A repeat is ranked by how often the customer has bought it, and by how often people buy
that item again.
"""

from dataclasses import dataclass, replace
from datetime import date

from pipeline.engines import WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.recommending.batches import Recipients, suggest, with_names
from pipeline.recommending.model import ITEM_ID_LIMIT, WEIGHT_SCALE, ItemModel
from pipeline.recommending.schema import OFFERS
from pipeline.recommending.shared_buyers import weigh_shared_buyers
from pipeline.results.runs import Outcome
from pipeline.sales import fees
from pipeline.sales.blocks import Blocks
from pipeline.sales.customers import count_unattributed_lines
from pipeline.sales.model import Request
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

# Histories are summed for about this many blocks of lines at a time.
_BLOCKS_AT_A_TIME = 8


@dataclass(frozen=True)
class OfferModel:
    """What was learnt from the customers' purchases."""

    # Their table has the columns `customer` and `item_count` too, which is how many different items each has bought.
    # Their items have the columns of `histories.sql`.
    customers: Recipients
    # It scores the items that are new to a customer. Its items have the column `repeat_factor` too.
    item_model: ItemModel


def stage_offers(request: Request, top: int, *, repeats: bool) -> Outcome:
    """Learn from the sales, and stage `offers` for every customer."""
    workspace, engine = request.workspace, request.engine.local
    with request.open() as sales:
        purchases, baskets = sales.purchases(sales.items)
        outcome, as_of = replace(sales.spellings.outcome, baskets=baskets), sales.period.as_of
        model = learn_offers(engine, purchases, sales.items.names, as_of, sales.blocks)
        fee_remarks = fees.remarks(engine, sales.items.names)
        unused_lines = count_unattributed_lines(engine, sales.lines)
    with workspace.progress.step("offers") as step:
        offers = choose_offers(engine, model, model.customers, top, repeats=repeats)
        engine.drop(model.customers.items)
        query = sql(
            "SELECT customer, rank, item, label, score, because "
            "FROM $offers JOIN $customers USING (recipient_id) ORDER BY recipient_id, rank",
            offers=with_names(model.item_model, offers),
            customers=model.customers.table,
        )
        step.detail = counted(workspace.stage(request.analysis, OFFERS, query), "offer")
    outcome = outcome.with_remarks(f"The offers are for the days after {as_of}.", *fee_remarks)
    if unused_lines:
        return outcome.with_remarks(f"{counted(unused_lines, 'line')} left out for having no customer or no date.")
    return outcome


def learn_offers(
    engine: DuckDB, purchases: WorkingTable, names: WorkingTable, as_of: date, blocks: Blocks
) -> OfferModel:
    """Sum up each customer's purchases as they stand on a day, and learn which items lead to which."""
    with engine.progress.step("histories") as step:
        decays = _decays(engine, purchases, as_of)
        customers = _histories(engine, purchases, decays, as_of, _BLOCKS_AT_A_TIME * blocks.lines_in_a_block)
        query = load(
            "recommending/offers/items",
            histories=customers.items,
            decays=decays,
            names=names,
            customer_count=customers.table.rows,
            extra_non_buyers=_EXTRA_NON_BUYERS,
            prior_repeats=_PRIOR_REPEATS,
            prior_purchases=_PRIOR_PURCHASES,
            trend_prior=_TREND_PRIOR_PURCHASES,
            trend_exponent=_TREND_EXPONENT,
        )
        with engine.counting_in_arrays():
            items = engine.create("offered_items", query.hinted(Hint.JOINS_AS_WRITTEN))
        step.detail = counted(customers.table.rows, "customer")
    with engine.progress.step("weights") as step:
        weights = _learn_weights(engine, customers, items)
        step.detail = counted(weights.rows, "weight")
    return OfferModel(customers, ItemModel(items, weights, WEIGHT_SCALE * _PREFERENCE_TOTAL))


def choose_offers(engine: DuckDB, model: OfferModel, customers: Recipients, top: int, *, repeats: bool) -> WorkingTable:
    """Choose the offers for these customers, in the columns that `suggest` gives."""
    new_offers = suggest(engine, model.item_model, customers, top)
    if not repeats:
        return new_offers
    query = load(
        "recommending/offers/repeats",
        histories=customers.items,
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


def _decays(engine: DuckDB, purchases: WorkingTable, as_of: date) -> WorkingTable:
    query = load(
        "recommending/offers/decays",
        purchases=purchases,
        as_of=str(as_of),
        long_half_life=_LONG_HALF_LIFE,
        short_half_life=_SHORT_HALF_LIFE,
        trial_half_life=_TRIAL_HALF_LIFE,
        preference_half_life=_PREFERENCE_HALF_LIFE,
    )
    return engine.create("decays", query)


def _histories(
    engine: DuckDB, purchases: WorkingTable, decays: WorkingTable, as_of: date, lines_at_a_time: int
) -> Recipients:
    """Number the customers, and sum up their purchases of each item. It is far quicker a few at a time."""
    tables = {"purchases": purchases, "as_of": str(as_of)}
    numbered = engine.create("numbered_customers", load("recommending/offers/customers", **tables))
    if not numbered.rows:
        raise InputError("No line has a customer, a basket key, an item and a date. Check --customer and --date.")
    query = load("recommending/offers/visits", customers=numbered, **tables)
    visits = engine.create("visits", query.hinted(Hint.JOINS_AS_WRITTEN))
    ranges = "SELECT min(recipient_id), max(recipient_id) FROM $customers GROUP BY lines_so_far // $lines ORDER BY 1"
    parts = (
        load(
            "recommending/offers/histories",
            visits=visits,
            customers=numbered,
            decays=decays,
            first=first,
            last=last,
            preference_total=_PREFERENCE_TOTAL,
            customer_weight_scale=_CUSTOMER_WEIGHT_SCALE,
        ).hinted(Hint.JOINS_AS_WRITTEN)
        for first, last in engine.rows(sql(ranges, customers=numbered, lines=lines_at_a_time))
    )
    histories = create_in_parts(engine, "histories", parts)
    engine.drop(visits)
    counts = """SELECT recipient_id, 1 AS group_id, customer, item_count FROM $customers
        JOIN (SELECT recipient_id, count(*) AS item_count FROM $histories GROUP BY ALL) USING (recipient_id)"""
    return Recipients(engine.create("customers", sql(counts, customers=numbered, histories=histories)), histories)


def _learn_weights(engine: DuckDB, customers: Recipients, items: WorkingTable) -> WorkingTable:
    """Learn `ItemModel.weights` from which items the same customers have bought."""
    shared_buyers = weigh_shared_buyers(engine, customers, items, _PREDICTORS, _CANDIDATES)
    query = load(
        "recommending/offers/weights",
        shared_buyers=shared_buyers,
        items=items,
        shrinkage=_SHRINKAGE_CUSTOMERS,
        confidence_exponent=_CONFIDENCE_EXPONENT,
        popularity_exponent=_POPULARITY_EXPONENT,
        weight_scale=WEIGHT_SCALE,
        per_item=_WEIGHTS_PER_ITEM,
        id_limit=ITEM_ID_LIMIT,
    )
    return engine.create("weights", query)
