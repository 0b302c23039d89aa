"""Finds what each customer bought regularly in the last year, and no longer does.

A good is what is followed: an item's category if it has one, since to change brands is not to stop, or else its name.
"""

from datetime import date

import numpy as np

from pipeline.engines import WorkingTable, create_in_parts
from pipeline.engines.spool import as_working_table
from pipeline.forecasting.histories import CustomerDays, History
from pipeline.sales import items
from pipeline.sales.model import Sales
from pipeline.statements import Sql, as_table, load, name, sql

_WEEKS = 52
# A habit is a good that was bought in so many different weeks. It is overdue after so many of its usual gaps.
_LEAST_WEEKS, _LEAST_GAPS = 4, 3
# Of the customers who have changed nothing, at most this share are said to have stopped something.
_FALSE_DISCOVERY_RATE = 0.1
# Habits are summed for the customers of about so many lines at a time, which bounds the memory.
_LINES_AT_A_TIME = 12_000_000


def find_stopped(sales: Sales, days: CustomerDays, history: History) -> WorkingTable:
    """Create (customer_id, stopped) in the local engine, for the customers who have stopped buying anything."""
    engine, local = sales.engine, sales.engine.local
    goods = _name_goods(sales)
    lines = _weekly_lines(sales, goods, days, history.cut)
    query = "SELECT good_id, weeks_ago, count(*) AS lines FROM ($lines) AS lines GROUP BY good_id, weeks_ago"
    weekly_sales = local.create("weekly_sales", engine.fetched(sql(query, lines=lines)))
    ids = history.customer_id[history.visits >= _LEAST_WEEKS]
    part_count = 1 if engine is not local else -(-sales.spellings.line_count // _LINES_AT_A_TIME)

    def overdue_among(part: int) -> Sql:
        chosen = as_working_table(local, "regular_ids", {"customer_id": np.array_split(ids, part_count)[part]})
        query = "SELECT customer, customer_id FROM $customers SEMI JOIN $chosen USING (customer_id)"
        regulars = local.create("regulars", sql(query, customers=days.customers, chosen=chosen))
        limits = {"least_weeks": _LEAST_WEEKS, "least_gaps": _LEAST_GAPS}
        return engine.fetched(load("forecasting/overdue", lines=lines, regulars=regulars, **limits))

    overdue = create_in_parts(local, "overdue", map(overdue_among, range(part_count)))
    tables = {"overdue": overdue, "weekly_sales": weekly_sales, "goods": goods}
    return local.create("stopped", load("forecasting/stopped", false_discovery_rate=_FALSE_DISCOVERY_RATE, **tables))


def _name_goods(sales: Sales) -> WorkingTable:
    """Create (spelling, good, good_id), without the fees."""
    local, numbering = sales.engine.local, sales.items
    categories = sql("FROM $table", table=items.find_categories(local, sales.spellings.table, numbering))
    query = load("forecasting/goods", codes=numbering.codes, names=numbering.names, categories=categories)
    return local.create("goods", query)


def _weekly_lines(sales: Sales, goods: WorkingTable, days: CustomerDays, as_of: date) -> Sql:
    rows = [(str(day), weeks_ago) for day in days.dates if (weeks_ago := (as_of - day).days // 7) < _WEEKS]
    weeks = sales.engine.local.create("weeks", as_table(rows, day="DATE", weeks_ago="INTEGER"))
    units = days.money.units(name("amount")) if sales.roles.amount else 0
    return load("forecasting/weekly_lines", lines=sales.lines.view, goods=goods, weeks=weeks, units=units)
