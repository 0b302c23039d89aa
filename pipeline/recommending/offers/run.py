"""Runs the steps of `offers` in order. `evaluate` learns and chooses by the same ones."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.arrays import IntArray
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import to_arrow
from pipeline.errors import InputError
from pipeline.recommending.batches import Recipients
from pipeline.recommending.offers import repeats, taste, trial_rates
from pipeline.recommending.offers.choosing import Ranking, choose, rank_by_rates
from pipeline.recommending.offers.histories import Purchases, sum_histories
from pipeline.recommending.offers.lists import OfferLimits
from pipeline.recommending.schema import OFFERS
from pipeline.results.runs import Outcome
from pipeline.sales import fees, items
from pipeline.sales.customers import count_unattributed_lines
from pipeline.sales.model import Request, Sales
from pipeline.statements import Sql, load, sql
from pipeline.text import counted


@dataclass(frozen=True)
class OfferPlan:
    top: int
    repeats: bool
    new: Literal["item", "category"]
    # The most customers that one item goes to: a count, or a share of them such as "5%".
    cap: int | str | None


class OfferModel(NamedTuple):
    customers: Recipients
    limits: OfferLimits
    trials: trial_rates.Trials
    ranking: Ranking
    # What was learnt, in words.
    remark: str


def stage_offers(request: Request, plan: OfferPlan) -> Outcome:
    """Learn from the sales, and stage `offers` for every customer."""
    workspace, engine = request.workspace, request.engine.local
    with request.open() as sales:
        categories = number_categories(sales, plan)
        table, baskets = sales.purchases(sales.items)
        outcome, as_of, names = replace(sales.spellings.outcome, baskets=baskets), sales.period.as_of, sales.items.names
        model = learn_offers(engine, Purchases(table, as_of, sales.blocks), categories, plan)
        unused_lines = count_unattributed_lines(engine, sales.lines)
    with workspace.progress.step("offers") as step:
        offers = choose(engine, model.ranking, model.customers, model.limits)
        _stage_with_reasons(request, model, offers, names)
        step.detail = counted(offers.rows, "offer")
    remarks = [f"The offers are for the days after {as_of}.", model.remark]
    remarks += _on_short_lists(engine, offers, model, has_categories=bool(request.roles.category))
    remarks += fees.remarks(engine, names)
    if unused_lines:
        remarks.append(f"{counted(unused_lines, 'line')} left out for having no customer or no date.")
    return outcome.with_remarks(*remarks)


def _stage_with_reasons(request: Request, model: OfferModel, offers: WorkingTable, names: WorkingTable) -> None:
    engine = request.engine.local
    rhythms: Sql = sql("(SELECT 0 AS recipient_id, 0 AS item_id, '' AS kind, '' AS reason WHERE false)")
    if model.ranking.repeat_factors is not None:
        rhythms = repeats.find_rhythms(engine, model.customers, offers)
    engine.drop(model.customers.items)
    counts = model.trials.in_last(trial_rates.PERIOD).astype(np.int64)
    tables = {"offers": offers, "customers": model.customers.table, "rhythms": rhythms, "names": names}
    with engine.borrowing(
        pa.table({"item_id": to_arrow(np.arange(len(counts))), "trials": to_arrow(counts)})
    ) as recent_trials:
        query = load("recommending/offers/offers", recent_trials=recent_trials, period=trial_rates.PERIOD, **tables)
        request.workspace.stage(request.analysis, OFFERS, query)


def number_categories(sales: Sales, plan: OfferPlan) -> IntArray:
    """Give a number for each item id's category. An item that has none is a category of its own."""
    engine = sales.engine.local
    (last_id,) = engine.row(sql("SELECT coalesce(max(item_id), 0) FROM $names", names=sales.items.names))
    numbers = np.arange(last_id + 1, dtype=np.int32)
    found = items.find_categories(engine, sales.spellings.table, sales.items) if sales.roles.category else None
    if found and found.rows:
        query = "SELECT item_id, min(item_id) OVER (PARTITION BY category) AS number FROM $found"
        item_ids, first_ids = engine.arrays(sql(query, found=found)).values()
        numbers[item_ids] = first_ids
    elif plan.new == "category":
        raise InputError("--new category needs each item's category. Name its column with --category.")
    return numbers


def learn_offers(engine: DuckDB, purchases: Purchases, categories: IntArray, plan: OfferPlan) -> OfferModel:
    with engine.progress.step("histories") as step:
        customers = sum_histories(engine, purchases, repeats=plan.repeats)
        step.detail = counted(customers.table.rows, "customer")
    with engine.progress.step("trust") as step:
        trials = trial_rates.count_trials(engine, customers, len(categories))
        trust = trial_rates.learn_trust(trials)
        power = taste.learn_power(engine, customers, trials, trust)
        step.detail = counted(trust.periods, "earlier period")
    with engine.progress.step("taste"):
        limits = OfferLimits(plan.top, categories, plan.new, _as_count(plan.cap, customers.table.rows))
        ranking = rank_by_rates(trial_rates.forecast_rates(trials, trust), limits, customers.table.rows)
        ranking = replace(
            ranking,
            taste=taste.learn_taste(engine, customers, trials, ranking.candidate_ids),
            power=power,
            repeat_factors=repeats.learn_repeat_factors(engine, customers, len(categories)) if plan.repeats else None,
        )
    return OfferModel(customers, limits, trials, ranking, _on_trust(trust, power))


def _as_count(cap: int | str | None, customer_count: int) -> int | None:
    """A share is rounded down, but to no less than one customer."""
    return max(1, Fraction(cap.removesuffix("%")) * customer_count // 100) if isinstance(cap, str) else cap


def _on_trust(trust: trial_rates.Trust, power: float) -> str:
    if not trust.periods:
        return "The sales are too short to learn how far to trust bursts, steady sales and taste, so defaults are used."
    default = trial_rates.Trust()
    return (
        f"From {counted(trust.periods, 'earlier period')}, bursts get a weight of {trust.in_bursts:.2f}, steady sales "
        f"{trust.in_steady_sales:.2f} and personal taste {power:g}. The defaults are {default.in_bursts:.2f}, "
        f"{default.in_steady_sales:.2f} and {taste.DEFAULT_POWER:g}."
    )


def _on_short_lists(engine: DuckDB, offers: Sql, model: OfferModel, *, has_categories: bool) -> list[str]:
    """Say how many customers got fewer offers than were asked for, and what may have held them back."""
    limits = model.limits
    (full,) = engine.row(sql("SELECT count(*) FROM $offers WHERE rank = $top", offers=offers, top=limits.top))
    if not (short := model.customers.table.rows - full):
        return []
    causes = [f"only {'items' if limits.new == 'item' else 'categories'} that they have never bought count as new"]
    if has_categories:
        remedy = ", unless you add --category none" if limits.new == "item" else ""
        causes.append(f"a list has one item of a category{remedy}")
    if limits.cap:
        candidates = counted(len(model.ranking.candidate_ids), "candidate")
        causes.append(f"each of the {candidates} goes to at most {counted(limits.cap, 'customer')}")
    return [f"{counted(short, 'customer')} got fewer than {counted(limits.top, 'offer')}: {'; '.join(causes)}."]
