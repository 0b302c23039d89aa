"""Lays out the trials, which are the visits on which a customer bought anything for the first time."""

from dataclasses import dataclass

from pipeline.engines import WorkingTable
from pipeline.sequencing.first_purchases import FirstPurchases
from pipeline.sequencing.histories import CustomerHistories
from pipeline.statements import Hint, load, sql

# Chance is worked out for each period. That is a day or, in a quiet shop, enough days for so many visits, up to a week.
_VISITS_PER_PERIOD, _LONGEST_PERIOD = 100, 7


@dataclass(frozen=True)
class TrialTables:
    # In the local engine: the frequent items that are no fees, as in `FirstPurchases.items`, with their `sequence_id`.
    items: WorkingTable
    # Their rows of `FirstPurchases.table`, with `sequence_id` and `sibling`.
    firsts: WorkingTable
    # The columns of `trials.sql`, and those of `followed.sql`.
    visits: WorkingTable
    followed: WorkingTable
    # The periods that have any trials, in ascending order.
    periods: list[int]


def find_trials(histories: CustomerHistories, firsts: FirstPurchases, first_level: WorkingTable) -> TrialTables:
    engine, days = histories.engine, histories.last_day + 1
    query = "SELECT sequence_id, sibling, items.* FROM $level JOIN $items AS items USING (item_id) WHERE NOT is_fee"
    items = engine.local.create("tried_items", sql(query, level=first_level, items=firsts.items))
    query = """SELECT customer_id, visit_id, times, sequence_id, sibling
        FROM $firsts JOIN (SELECT item_id, sequence_id, sibling FROM $items) AS items USING (item_id)"""
    tried = engine.view("tried", sql(query, firsts=firsts.table, items=items))

    query = "SELECT group_id, CAST(least(ceil($wanted / visits), $longest) AS INTEGER) AS period_days FROM $groups"
    lengths = sql(query, groups=histories.groups, wanted=_VISITS_PER_PERIOD * days, longest=_LONGEST_PERIOD)
    values = {"firsts": firsts.table, "visits": histories.visits, "periods": engine.local.create("periods", lengths)}
    visits = engine.create("trials", load("sequencing/next/trials", **values))
    query = load("sequencing/next/followed", trials=visits, opening_days=histories.opening_days)
    followed = engine.create("followed", query.hinted(Hint.JOINS_AS_WRITTEN))
    periods = engine.rows(sql("SELECT DISTINCT period FROM $visits ORDER BY period", visits=visits))
    return TrialTables(items, tried, visits, followed, [each for (each,) in periods])
