"""Totals the lines of two periods, and stages `movers`, `bridge` and `periods`."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings.changes import schema
from pipeline.findings.changes.bridge import BridgeStep, Trade, split_change
from pipeline.findings.changes.spans import Span
from pipeline.results.workspace import Workspace
from pipeline.sales import items
from pipeline.sales.model import Sales
from pipeline.statements import Sql, as_table, cast, load, name, sql
from pipeline.text import listed, money

# An item is sold by measure, as fuel is by the millilitre, if its lines have this many times the usual quantity, at
# under this fraction of the usual price.
_BY_MEASURE = 100
# An item's returns get a remark if they take back more than this share of all that a period sold.
_LARGE_RETURN = 0.02
# The kinds of line that the factors leave out, as `classified_totals.sql` calls them, each with its row of the bridge.
_OWN_ROWS = {
    "anonymous": "sales with no customer",
    "fee": "fees",
    "return": "returns",
    "unusable": "lines with no basket or item",
}


@dataclass(frozen=True)
class LineTotals:
    # One row per item: (item, label, category, is_fee).
    items: WorkingTable
    # As `classified_totals.sql` has them.
    totals: WorkingTable
    remarks: Sequence[str]


def total_lines(sales: Sales, before: Span, after: Span, customer: Sql) -> LineTotals:
    """Total the lines by period, item and kind, in one pass. `customer` is an expression for a line's own."""
    engine, roles, lines = sales.engine.local, sales.roles, sales.lines
    spellings = sales.spellings.table
    numbering = items.number_items(engine, spellings, roles, min_lines=0)
    categories = items.find_categories(engine, spellings, numbering)
    query = "SELECT item_id, item, label, category, is_fee FROM $names LEFT JOIN $categories USING (item_id)"
    described = engine.create("period_items", sql(query, names=numbering.names, categories=categories))
    has_quantity = "quantity" in engine.columns(sql("FROM $lines", lines=lines.view))
    query = load(
        "findings/changes/line_totals",
        lines=lines.view,
        is_before=before.condition,
        is_after=after.condition,
        customer=customer,
        quantity=name("quantity") if has_quantity else cast(None, "DOUBLE"),
        amount=lines.money.from_units(sql("sum($x)", x=lines.money.units(name("amount")))) if roles.amount else None,
    )
    by_spelling = engine.create("line_totals", query)
    tables = {"totals": by_spelling, "spellings": spellings, "codes": numbering.codes, "items": described}
    totals = engine.create("item_totals", load("findings/changes/classified_totals", ratio=_BY_MEASURE, **tables))
    remarks = _remarks(engine, totals, described)
    return LineTotals(
        described, totals, remarks if has_quantity else ["With no --quantity, each line is one unit.", *remarks]
    )


def _remarks(engine: DuckDB, totals: WorkingTable, described: WorkingTable) -> list[str]:
    """Name the items that are sold by measure, and any whose returns are so large as to mislead."""
    tables, remarks = {"totals": totals, "items": described}, []
    query = "SELECT DISTINCT coalesce(label, item) FROM $totals JOIN $items USING (item_id) WHERE is_by_measure"
    if measured := sorted(each for (each,) in engine.rows(sql(query, **tables))):
        remarks.append(
            f"A line counts as one unit for items that sell in very many cheap units: {listed(measured, 5)}."
        )
    for is_after, item, value in engine.rows(load("findings/changes/large_returns", share=_LARGE_RETURN, **tables)):
        remarks.append(
            f"In the {'later' if is_after else 'earlier'} period, {item} has returns of {money(float(value))}. "
            "Its purchases are still among the units and prices. To leave it out, give --exclude."
        )
    return remarks


def stage(
    workspace: Workspace, analysis: str, lines: LineTotals, visits: Sql, spans: Sequence[Span], *, has_amount: bool
) -> None:
    """Stage the three tables. `visits` is a table of the baskets that hold a product: (customer, day)."""
    engine = workspace.engine
    workspace.stage(analysis, schema.MOVERS, load("findings/changes/movers", totals=lines.totals, items=lines.items))
    before, after = periods = [_PeriodTotals.of(engine, lines.totals, visits, span) for span in spans]
    by_customer = all(each.customers and each.units.get("named") for each in periods)
    steps = split_change(*(each.trade(by_customer=by_customer, has_amount=has_amount) for each in periods))
    for kind, factor in _OWN_ROWS.items():
        old, new = (each.values.get(kind, Fraction(0)) for each in periods)
        if (old or new) and (by_customer or kind != "anonymous"):
            steps.append(BridgeStep(factor, old, new, new - old))
    rows = [(at, step.factor, *map(float, step[1:])) for at, step in enumerate(steps, 1)]
    query = as_table(rows, step="INTEGER", factor="VARCHAR", before="DOUBLE", after="DOUBLE", effect="DOUBLE")
    workspace.stage(analysis, schema.BRIDGE, query)
    described = [
        (
            span.name,
            str(span.first),
            str(span.last),
            len(span.lines_by_day),
            each.visits,
            float(sum(each.values.values())),
        )
        for span, each in zip(spans, (before, after), strict=True)
    ]
    query = as_table(
        described,
        period="VARCHAR",
        first_day="DATE",
        last_day="DATE",
        trading_days="INTEGER",
        baskets="BIGINT",
        revenue="DOUBLE",
    )
    workspace.stage(analysis, schema.PERIODS, query)


@dataclass(frozen=True)
class _PeriodTotals:
    customers: int
    # All its visits, and those that have a customer.
    visits: int
    named_visits: int
    # By kind of line: the units, and the money or, without an amount, the units again.
    units: dict[str, Fraction]
    values: dict[str, Fraction]

    @classmethod
    def of(cls, engine: DuckDB, totals: WorkingTable, visits: Sql, span: Span) -> "_PeriodTotals":
        query = "SELECT count(DISTINCT customer), count(*), count(customer) FROM $visits WHERE $test"
        customers, all_visits, named_visits = engine.row(sql(query, visits=visits, test=span.condition))
        query = "SELECT kind, sum(units), sum(value) FROM $totals WHERE is_after = $is_after GROUP BY kind"
        rows = engine.rows(sql(query, totals=totals, is_after=span.name == "after"))
        units, values = ({row[0]: Fraction(row[at]) for row in rows} for at in (1, 2))
        if not (all_visits and (units.get("named") or units.get("anonymous"))):
            raise InputError(f"No product was bought from {span}. Give a longer --period, or another --as-of.")
        return cls(customers, all_visits, named_visits, units, values)

    def trade(self, *, by_customer: bool, has_amount: bool) -> Trade:
        """Give the purchases that the factors describe: those of known customers, or else all."""
        kinds = ("named",) if by_customer else ("named", "anonymous")
        units = sum((self.units.get(each, Fraction(0)) for each in kinds), Fraction(0))
        value = sum((self.values.get(each, Fraction(0)) for each in kinds), Fraction(0))
        customers, visits = (self.customers, self.named_visits) if by_customer else (None, self.visits)
        return Trade(customers, visits, units, value if has_amount else None)
