"""Lays out each customer's history for counting: their visits in order, and the visits on which they bought each item.

A visit is a customer's day. With `--by`, someone who shops in several groups is a separate customer in each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.mining.output import sort_items
from pipeline.sales import accounts
from pipeline.sales.baskets import Baskets
from pipeline.sales.window import start_of
from pipeline.sequencing.bitmaps import Bitmaps
from pipeline.statements import Hint, Sql, Value, load, sql
from pipeline.text import counted, listed

# More days than any two dates are apart.
NO_LIMIT = 10**7
# The purchases are sorted by blocks of customers with this many visits, and then by item. A self-join then finds
# both a customer's rows and an item's counters in the cache.
_BLOCK = 8_192
# At the start of the sales every purchase looks like a first. So nobody counts as a new buyer in this many days or, if
# that is less, in this share of all the days.
_OPENING_DAYS, _OPENING_SHARE = 28, 0.25


@dataclass(frozen=True)
class TimeLimits:
    """The most days from one step to the next, and from the first step to the last."""

    gap: int = NO_LIMIT
    span: int = NO_LIMIT

    @property
    def has_gap(self) -> bool:
        """Whether the gap limits anything that the span does not."""
        return self.gap < self.span

    @property
    def has_span(self) -> bool:
        return self.span < NO_LIMIT

    def for_length(self, length: int) -> "TimeLimits":
        """The simplest limits that mean the same for sequences of up to so many items."""
        gap = min(self.gap, self.span)
        return TimeLimits(gap, self.span if self.span < gap * (length - 1) else NO_LIMIT)


@dataclass(frozen=True)
class Tier:
    """The customers whose bitmaps have the same number of words. Most need only one, and so are quick to count."""

    bitmaps: Bitmaps
    # Their rows of `CustomerHistories.visits`, with the bitmaps `visit`, which is that one alone, and `following`.
    visits: WorkingTable
    # The columns of `lines.sql`, and those of `purchases.sql`.
    lines: WorkingTable
    purchases: WorkingTable


@dataclass(frozen=True)
class CustomerHistories:
    engine: Engine
    time_limits: TimeLimits
    # In the local engine: the columns of `customers.sql`, and (group_id, group_key, customers, visits).
    customers: WorkingTable
    groups: WorkingTable
    # The columns of `sql/sequencing/histories/visits.sql`.
    visits: WorkingTable
    tiers: Sequence[Tier]
    # When the sales to known customers start and end. A visit's `day` counts from the start.
    dates: tuple[date, date]
    remarks: Sequence[str]

    @property
    def last_day(self) -> int:
        return (self.dates[1] - self.dates[0]).days

    @property
    def opening_days(self) -> int:
        return min(_OPENING_DAYS, int((self.last_day + 1) * _OPENING_SHARE))

    def merged(self, tier: Tier, table: WorkingTable, key: Sql) -> Sql:
        """Give a query for a table of bitmaps with one row per customer and `key`, whatever the deadlines."""
        if not self.time_limits.has_span:
            return sql("SELECT * FROM $table", table=table)
        unions = [tier.bitmaps.union(each, each) for each in ("ends", "reach")]
        query = "SELECT customer_id, $key, $unions FROM $table GROUP BY customer_id, $key"
        return sql(query, key=key, unions=unions, table=table)


def lay_out(engine: Engine, baskets: Baskets, limits: TimeLimits, word_size: int) -> CustomerHistories:
    """Build the histories, from baskets with customers and days."""
    local, table, group = engine.local, baskets.table(), baskets.keys.group("basket_key")
    dates = _first_and_last_dates(engine, table)
    dated = engine.view(
        "dated_baskets", load("sequencing/histories/dated_baskets", baskets=table, group=group, start=str(dates[0]))
    )
    query = "SELECT group_key, customer, day, count(*) AS baskets FROM $baskets GROUP BY group_key, customer, day"
    customer_days = engine.create("customer_days", sql(query, baskets=dated))
    customers, remarks = _number_customers(engine, customer_days, table.rows, word_size)
    query = """SELECT group_id, group_key, count(*) AS customers, CAST(sum(visits) AS BIGINT) AS visits
        FROM $customers GROUP BY group_id, group_key"""
    groups = local.create("customer_groups", sql(query, customers=customers))
    lasts = {"last_in_gap": _last_within(limits.gap), "last_in_span": _last_within(limits.span)}
    numbered = load("sequencing/histories/visits", days=customer_days, customers=customers, **lasts)
    visits = engine.create("numbered_visits", numbered)
    engine.drop(customer_days)
    sizes = local.rows(sql("SELECT DISTINCT words FROM $customers ORDER BY words", customers=customers))
    item_order = sort_items(local, baskets.numbering.names, baskets.numbering.names)
    tiers = [_tier(engine, dated, visits, item_order, Bitmaps(words, word_size)) for (words,) in sizes]
    return CustomerHistories(engine, limits, customers, groups, visits, tiers, dates, remarks)


def _first_and_last_dates(engine: Engine, baskets: WorkingTable) -> tuple[date, date]:
    query = "SELECT day, count(*) FROM $baskets WHERE customer IS NOT NULL AND day IS NOT NULL GROUP BY day"
    if not (baskets_by_day := dict(engine.rows(sql(query, baskets=baskets)))):
        raise InputError("No basket has both a customer and a date. Check --customer and --date.")
    return start_of(baskets_by_day), max(baskets_by_day)


def _number_customers(
    engine: Engine, customer_days: WorkingTable, basket_count: int, word_size: int
) -> tuple[WorkingTable, list[str]]:
    """Create the local table of `customers.sql`, without any shared accounts, and say what was left out."""
    query = """SELECT group_key, customer, count(*) AS visits, CAST(sum(baskets) AS BIGINT) AS baskets
        FROM $days GROUP BY group_key, customer"""
    local = engine.local
    totals = local.create("customer_totals", engine.fetched(sql(query, days=customer_days)))
    query = "(SELECT customer, sum(baskets) AS baskets FROM $totals GROUP BY customer)"
    shared = accounts.shared_among(local, sql(query, totals=totals))
    values: dict[str, Value] = {
        "totals": totals,
        "customer": accounts.known_customer(shared),
        "visits_per_word": word_size,
    }
    customers = local.create("numbered_customers", load("sequencing/histories/customers", **values))
    if not customers.rows:
        raise InputError(f"The only customer, {listed(shared)}, has too many baskets to be one. Check --customer.")
    remarks = []
    if unattributed := basket_count - local.row(sql("SELECT sum(baskets) FROM $totals", totals=totals))[0]:
        remarks.append(f"{counted(unattributed, 'basket')} left out for having no customer or no date.")
    if shared:
        remarks.append(f"Left out, with too many baskets to be one customer: {listed(shared)}.")
    return customers, remarks


def _last_within(days: int) -> Sql:
    """An expression for the place of the customer's last visit that is at most so many days after this one."""
    counted_up = (
        "count(*) OVER (PARTITION BY customer_id ORDER BY day RANGE BETWEEN UNBOUNDED PRECEDING AND $days FOLLOWING)"
    )
    return sql("CAST($visits - 1 AS INTEGER)", visits=sql("visits" if days == NO_LIMIT else counted_up, days=days))


def _tier(
    engine: Engine, baskets: WorkingTable, visits: WorkingTable, item_order: WorkingTable, bitmaps: Bitmaps
) -> Tier:
    place, after = sql("place"), sql("place + 1")
    query = sql(
        "SELECT *,\n    $visit,\n    $following\nFROM $visits WHERE words = $words",
        visit=bitmaps.each("visit", lambda at: bitmaps.between(place, place, at)),
        following=bitmaps.each("following", lambda at: bitmaps.between(after, sql("last_in_gap"), at)),
        visits=visits,
        words=bitmaps.words,
    )
    own_visits = engine.view(f"visits_in_{bitmaps.words}_words", query)
    query = load(
        "sequencing/histories/lines", baskets=baskets, visits=own_visits, words=bitmaps.columns("visit", "following")
    )
    lines = engine.view(f"lines_in_{bitmaps.words}_words", query)
    query = load(
        "sequencing/histories/purchases",
        lines=lines,
        item_order=item_order,
        block=_BLOCK,
        ends=bitmaps.union("visit", "ends"),
        reach=bitmaps.union("following", "reach"),
    )
    purchases = engine.create(f"purchases_in_{bitmaps.words}_words", query.hinted(Hint.JOINS_AS_WRITTEN))
    return Tier(bitmaps, own_visits, lines, purchases)
