"""Lays out the trials, which are the visits on which a customer bought anything for the first time."""

from dataclasses import dataclass

from pipeline.engines import WorkingTable
from pipeline.sequencing.first_purchases import FirstPurchases
from pipeline.sequencing.histories import Histories
from pipeline.statements import Hint, load, sql

# A cell should have about this many visits. A quiet shop's cells span several days, but no more than this many. A busy
# one's days are each split into up to this many stages, by how many items the customers had tried.
_VISITS_PER_CELL, _LONGEST_PERIOD, _MOST_STAGES = 30, 7, 8


@dataclass(frozen=True)
class Trials:
    # In the local engine: the frequent items that are no fees, as in `FirstPurchases.items`, with their `sequence_id`.
    items: WorkingTable
    # Their rows of `FirstPurchases.table`, with `sequence_id` and `sibling`.
    firsts: WorkingTable
    # The columns of `trials.sql` and `cells.sql`.
    visits: WorkingTable
    # Those of `followed.sql`.
    followed: WorkingTable
    # Each cell's number, in ascending order. The groups use the same numbers.
    cells: list[int]


def find_trials(histories: Histories, firsts: FirstPurchases, first_level: WorkingTable) -> Trials:
    engine, local = histories.engine, histories.engine.local
    query = """SELECT sequence_id, sibling, items.*
        FROM $level JOIN $items AS items ON item_id = item_1 WHERE NOT is_fee"""
    items = local.create("tried_items", sql(query, level=first_level, items=firsts.items))
    query = """SELECT visit_id, times, sequence_id, sibling
        FROM $firsts JOIN (SELECT item_id, sequence_id, sibling FROM $items) AS items USING (item_id)"""
    tried = engine.view("tried", sql(query, firsts=firsts.table, items=items))

    query = load("sequencing/next/trials", firsts=firsts.table, visits=histories.visits, periods=_periods(histories))
    visits = engine.create("trials", query)
    cells = _find_cells(histories, visits)
    query = "SELECT * FROM $visits JOIN $cells USING (group_id, period, known_items)"
    visits = engine.create("trials_in_cells", sql(query, visits=visits, cells=cells))
    engine.drop("trials")
    query = load("sequencing/next/followed", trials=visits, opening_days=firsts.opening_days)
    followed = engine.create("followed", query.hinted(Hint.JOINS_AS_WRITTEN))
    numbers = local.rows(sql("SELECT DISTINCT cell FROM $cells ORDER BY cell", cells=cells))
    return Trials(items, tried, visits, followed, [each for (each,) in numbers])


def _periods(histories: Histories) -> WorkingTable:
    """Create (group_id, period_days): how many days each of a group's cells spans."""
    query = "SELECT group_id, CAST(least(ceil($wanted / visits), $longest) AS INTEGER) AS period_days FROM $groups"
    values = {"wanted": _VISITS_PER_CELL * (histories.last_day + 1), "longest": _LONGEST_PERIOD}
    return histories.engine.local.create("periods", sql(query, groups=histories.groups, **values))


def _find_cells(histories: Histories, visits: WorkingTable) -> WorkingTable:
    query = """SELECT group_id, period, known_items, count(*) AS visits, CAST(sum(new_items) AS BIGINT) AS new_items
        FROM $visits GROUP BY group_id, period, known_items"""
    totals = histories.engine.fetched(sql(query, visits=visits))
    query = load("sequencing/next/cells", totals=totals, visits_per_cell=_VISITS_PER_CELL, most_stages=_MOST_STAGES)
    return histories.engine.local.create("cells", query)
