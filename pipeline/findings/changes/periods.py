"""`compare --period`: the last period of the sales against the one before, in money and in what sells together."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings.changes import comparison, revenue, sides, spans
from pipeline.findings.changes.sides import Side
from pipeline.findings.changes.spans import Span
from pipeline.mining import apriori, thresholds
from pipeline.mining.counting import tails
from pipeline.mining.guards.limits import Limits
from pipeline.mining.search import new_search
from pipeline.mining.tuning import Tuning
from pipeline.results.runs import Outcome
from pipeline.sales import accounts
from pipeline.sales.baskets import Baskets
from pipeline.sales.model import Request, Sales
from pipeline.statements import Sql, load, sql
from pipeline.text import counted

# By default, a pair is tested if so many baskets of the two periods hold it, and this share of them. In fewer baskets
# hardly any change could be proved, and a smaller share is seldom worth acting on.
_MIN_COUNT, _MIN_SUPPORT = 20, 0.0001
# That count rises until at most so many pairs are left, since each further test makes every change harder to prove.
_MOST_PAIRS = 50_000


def compare(request: Request, length: str, min_count: int | None, max_changes: int, tuning: Tuning) -> Outcome:
    """Compare the last `length` of the sales with the same length before it, and stage all the tables."""
    workspace, engine, roles = request.workspace, request.workspace.engine, request.roles
    window = replace(roles.window, length=spans.twice(length))
    # Refunds lower revenue, so by default the returns stay.
    request = request.with_roles(window=window, returns=roles.returns or "keep", counts_units=True)
    with _open_whole_days(request) as (sales, unfinished):
        before, after = spans.two_periods(sales.period, length)
        baskets = _purchases(sales, before).baskets()
        table, names = baskets.table(), baskets.numbering.names
        query = load("findings/changes/period_items", baskets=table, items=names, total=table.rows)
        items = engine.create("counted_items", query)
        shared = accounts.shared_accounts(engine, table) if roles.customer else []
        customer = accounts.known_customer(shared) if roles.customer else sql("NULL")
        with workspace.progress.step("totals"):
            lines = revenue.total_lines(sales, before, after, customer)
        outcome = sales.spellings.outcome
        remarks = [*unfinished, *spans.remarks(before, after), *_left_out(sales), *lines.remarks]
    visits = _visits(engine, table, items, customer)
    revenue.stage(workspace, request.analysis, lines, visits, (before, after), has_amount=bool(roles.amount))
    pairs, least = _frequent_pairs(engine, baskets, items, min_count, tuning)
    both = _sides(engine, baskets, items, pairs, (after, before))
    result = comparison.stage(workspace, request.analysis, both, max_changes, "the period before", "periods", least)
    return replace(outcome, baskets=result.baskets, remarks=[*remarks, *result.remarks])


@contextmanager
def _open_whole_days(request: Request) -> Iterator[tuple[Sales, list[str]]]:
    """Open the sales, without their last day if that looks unfinished. A remark then says so."""
    with request.open() as sales:
        if not (remark := spans.unfinished(sales.period)):
            yield sales, []
            return
    window = replace(request.roles.window, as_of=sales.period.as_of - timedelta(1))
    with request.with_roles(window=window).open() as sales:
        yield sales, [remark]


def _purchases(sales: Sales, before: Span) -> Sales:
    """Give the sales without their returns and refunds, and without amounts unless those are still to be checked."""
    query = sql(
        "FROM $lines WHERE is_purchase AND day >= CAST($first AS DATE)", lines=sales.lines.view, first=str(before.first)
    )
    if not sales.engine.rows(sql("SELECT 1 FROM ($lines) LIMIT 1", lines=query)):
        raise InputError("Every line of the two periods is a return or a refund. Check --quantity and --amount.")
    lines = replace(sales.lines, view=sales.engine.view("purchase_lines", query), stored_pieces=None)
    roles = replace(sales.roles, category=None, amount=sales.roles.amount if lines.needs_checking else None)
    return replace(sales, lines=lines, roles=roles)


def _left_out(sales: Sales) -> list[str]:
    remarks = []
    if undated := sales.period.rows_by_day.get(None):
        remarks.append(f"{counted(undated, 'line')} left out for having no date.")
    if returned := sales.spellings.outcome.rows_returned:
        remarks.append(f"{counted(returned, 'return')} left out, so refunds do not lower revenue.")
    return remarks


def _visits(engine: DuckDB, baskets: WorkingTable, items: WorkingTable, customer: Sql) -> WorkingTable:
    """Create (customer, day) for the baskets that hold a product."""
    fees = [each for (each,) in engine.rows(sql("SELECT item_id FROM $items WHERE is_fee", items=items))]
    return engine.create("visits", load("findings/changes/visits", baskets=baskets, customer=customer, fees=fees))


def _frequent_pairs(
    engine: DuckDB, baskets: Baskets, items: WorkingTable, min_count: int | None, tuning: Tuning
) -> tuple[Sql, int]:
    """Run Apriori as far as level 2, on both periods together. Give the pairs, and the count that they needed."""
    min_counts = thresholds.min_counts(engine, items, None if min_count else _MIN_SUPPORT, min_count or _MIN_COUNT)
    laid_out = tails.lay_out(engine, baskets.table(), items, min_counts, tuning, tails.TailColumns())
    search = new_search(engine, lambda: laid_out, items, min_counts, tuning)
    levels = apriori.frequent_itemsets(search, Limits(max_itemsets=10**9, max_length=2))
    pairs, least = sql("(FROM $level WHERE prefix_id > 0)", level=levels[-1]), search.min_count
    query = "SELECT count + 1 FROM $pairs ORDER BY count DESC LIMIT 1 OFFSET $most"
    if not min_count and (raised := engine.rows(sql(query, pairs=pairs, most=_MOST_PAIRS))):
        ((least,),) = raised
    # The pairs were chosen by both periods alike, so no count of one period stands for a threshold.
    query = (
        "(SELECT prefix_id, item_id, CAST(NULL AS BIGINT) AS count FROM $pairs AS pairs WHERE pairs.count >= $least)"
    )
    return sql(query, pairs=pairs, least=least), least


def _sides(engine: DuckDB, baskets: Baskets, items: WorkingTable, pairs: Sql, periods: Sequence[Span]) -> list[Side]:
    """Make a side of each period. The first has all the rules."""
    rules, found = sides.pairs_as_rules(pairs, items, sql("CAST([] AS VARCHAR[])")), []
    for span in periods:
        table = sql("(FROM $baskets WHERE $test)", baskets=baskets.table(), test=span.condition)
        own, attributes = sides.select_baskets(engine, table)
        listed = sql("SELECT item_id, item, label, count, is_fee FROM $items", items=items)
        found.append(Side(span.name, (), listed, own, rules, attributes))
        rules = sql("FROM ($rules) LIMIT 0", rules=rules)
    return found
