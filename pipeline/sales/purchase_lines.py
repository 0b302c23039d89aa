"""Decides which of a source's lines are purchases and which basket each is in, and checks those baskets."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline import values
from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sales import amounts, keys
from pipeline.sales.roles import Roles
from pipeline.sales.window import Period
from pipeline.sources import returns
from pipeline.sources.checks import baskets as basket_checks
from pipeline.sources.columns import DAY, SourceTable
from pipeline.sources.source import Source
from pipeline.statements import Sql, all_of, cast, name, sql


@dataclass(frozen=True)
class LineExpressions:
    """SQL expressions over a source's table, which say what each of its rows is."""

    table: SourceTable
    source: Source
    roles: Roles
    # The column that tells returns, if there is one.
    quantity: str | None

    @property
    def is_left_out(self) -> Sql | None:
        """Whether a line is a return that must be left out of its basket. None if no line is."""
        drops_returns = self.roles.returns != "keep" and not self.roles.is_for_load
        return returns.is_return(self.table.rows, self.quantity) if self.quantity and drops_returns else None

    @property
    def is_purchase(self) -> Sql:
        """Whether a line is neither a return nor a refund. One that cost nothing is a purchase."""
        tests = [sql("NOT $test", test=returns.is_return(self.table.rows, self.quantity))] if self.quantity else []
        if self.roles.amount:
            tests.append(sql("coalesce($amount >= 0, true)", amount=amounts.source_amount(self.table)))
        return all_of(tests)

    def basket_key(self, *extra_fields: Sql) -> Sql:
        """Give a line's basket key, which is null if any of its columns is missing. `extra_fields` may be null."""
        # In a column of groups or stores, NA is a country and no missing value.
        places = [self.table.find(each) for each in (*self.roles.by, self.roles.store) if each]
        columns = map(self.table.find, self.roles.basket)
        parts = [keys.tidy_key(self.table, each, () if each in places else self._null_words) for each in columns]
        if len(parts) + len(extra_fields) < 2:
            return parts[0] if parts else sql("row_number() OVER ()")
        is_whole = all_of(sql("$part IS NOT NULL", part=each) for each in parts)
        return sql("CASE WHEN $is_whole THEN $key END", is_whole=is_whole, key=keys.struct([*parts, *extra_fields]))

    def basket_attributes(self) -> dict[str, Sql]:
        """Give those of `customer`, `day` and `store` that the sales have. A basket should have one value of each."""
        table, roles, attributes = self.table, self.roles, {}
        if roles.customer:
            attributes["customer"] = keys.tidy_key(table, table.find(roles.customer), self._null_words)
        if roles.date:
            attributes["day"] = name(DAY)
        if roles.store:
            attributes["store"] = keys.tidy_group(table, table.find(roles.store))
        return attributes

    @property
    def _null_words(self) -> Sequence[str]:
        """The words that stand for a missing key, unless `--null` has named others."""
        return values.NULL_WORDS if self.source.notation.nulls is None else ()


def find_quantity(engine: Engine, table: SourceTable, roles: Roles) -> str | None:
    """Find the column that tells returns, if the run has a use for one."""
    if not roles.uses_quantity:
        return None
    taken = filter(None, (*roles.basket, *roles.by, roles.item, roles.customer, *table.looked_up))
    columns = [roles.quantity] if roles.quantity else returns.candidates(table.types, taken)
    if roles.returns == "drop" and not columns and not table.returns_left_out:
        raise InputError("--returns drop needs the column that is negative on a return. Name it with --quantity.")
    is_positive = None
    if roles.returns == "keep" and roles.amount:
        is_positive = sql("$amount > 0", amount=amounts.source_amount(table))
    return returns.quantity(engine, table.rows, columns, among=is_positive)


def check_baskets(engine: Engine, line: LineExpressions, period: Period | None, *, by_customer: bool) -> int:
    """Refuse a key that several baskets share, or an amount that is its basket's total, and count the baskets.

    Work that is `by_customer` takes each customer's lines apart, so its key need not tell customers apart.
    """
    table, roles, null = line.table, line.roles, cast(None, "INTEGER")
    picks = {"day": cast(None, "DATE"), "customer": null, "store": null} | line.basket_attributes()
    picks["amount"] = amounts.source_amount(table) if roles.amount else null
    picks["item"] = name(roles.item) if roles.item else null
    is_checked = all_of([line.is_purchase, period.condition]) if period and period.window else line.is_purchase
    groups = [keys.tidy_group(table, each) for each in roles.by]

    def baskets_by(*extra_fields: Sql) -> basket_checks.BasketLines:
        # Lines are left out by a null key, since DuckDB groups twice as fast where no WHERE has thinned them.
        key = sql("CASE WHEN $is_checked THEN $key END", is_checked=is_checked, key=line.basket_key(*extra_fields))
        rows = table.select({"basket_key": key, **picks})
        key_text = keys.key_as_text(name("basket_key"), len(roles.basket), has_extra_fields=bool(extra_fields))
        return basket_checks.BasketLines(
            rows, key_text, roles.basket, roles.date, roles.customer, roles.store, roles.amount, table.every
        )

    baskets = baskets_by(*groups)
    counts = basket_checks.count(engine, baskets)
    if by_customer and roles.customer and counts.with_two_customers and not counts.spanning_days:
        # Where a customer's day is the basket, the date alone names it.
        baskets = baskets_by(*groups, picks["customer"])
        counts = basket_checks.count(engine, baskets)
    if "basket" not in roles.trust:
        basket_checks.check_key(engine, baskets, counts, is_partial=line.source.is_partial)
    if roles.amount and "amount" not in roles.trust:
        basket_checks.check_amounts(engine, baskets, counts)
    return counts.baskets
