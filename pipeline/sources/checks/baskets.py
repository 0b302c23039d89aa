"""What a basket is: one sale, to one customer, in one store, on one day, with each line's own money.

One pass over all the lines counts the baskets that look otherwise. Only if there are any is a closer look taken.
"""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.statements import Sql, load, name, sql
from pipeline.text import counted, fold

# A till's receipt is of one day. A sale of another kind may be sent or billed in parts.
_RECEIPT = re.compile(r"receipt|ticket|transaction|txn|\bbon|beleg")
_SALE = re.compile(rf"{_RECEIPT.pattern}|trans|basket|invoice|order|bill|check|cheque|sale")
_PERSON = re.compile(r"cust|client|household|member|user|card|account|shopper|buyer|person|patient|visitor|mail|^who$")
_PLACE = re.compile(r"(store|shop|branch|outlet|location|till|register|terminal|lane|pos)[ _]?(id|no|nr|number|code)?")
_DAY = re.compile(r"(.*[ _])?(date|day)|.*date")

# Up to this share of the baskets may have two customers, or two stores, by a slip of the hand.
_SLIPS = 0.01
# So many keys in a row that all come back on the same day are no coincidence.
_LONG_RUN = 10


@dataclass(frozen=True)
class Baskets:
    """The purchases to check, and what the user calls their columns."""

    # (basket_key, day, customer, store, amount, item). A line with a null key is left out.
    lines: Sql
    # `basket_key` as a message shows it.
    shown_key: Sql
    keys: Sequence[str]
    date: str | None
    customer: str | None
    store: str | None
    amount: str | None
    # Every column of the source.
    columns: Sequence[str]

    def query(self, statement: str, **values: int) -> Sql:
        ranges = load("sources/checks/basket_ranges", lines=self.lines)
        return load(statement, baskets=ranges, key=self.shown_key, **values)


class Counts(NamedTuple):
    """How many baskets there are, and how many are of each kind."""

    baskets: int
    spanning_days: int
    with_customer: int
    with_two_customers: int
    with_two_stores: int
    with_two_amounts: int
    with_equal_amounts: int


def count(engine: Engine, baskets: Baskets) -> Counts:
    """Only what the sales have is asked for, so that the engine works out no more than that."""
    kinds = [
        (baskets.date, "first_day < last_day"),
        (baskets.customer, "one_customer IS NOT NULL"),
        (baskets.customer, "one_customer <> other_customer"),
        (baskets.store, "one_store <> other_store"),
        (baskets.amount, "lines_with_amount > 1"),
        (baskets.amount, "lines_with_amount > 1 AND least_amount = greatest_amount"),
    ]
    counts = [sql("count(*) FILTER ($test)", test=Sql(test)) if column else sql("0") for column, test in kinds]
    ranges = load("sources/checks/basket_ranges", lines=baskets.lines)
    return Counts(
        *engine.row(sql("SELECT count(*), $counts FROM (\n$ranges\n) AS baskets", counts=counts, ranges=ranges))
    )


def names_people(keys: Sequence[str]) -> bool:
    """Whether the key is called like a customer, whose basket is meant to hold many visits."""
    return any(_PERSON.search(fold(each)) for each in keys) and not _is_called(_SALE, keys)


def _is_called(words: re.Pattern[str], keys: Sequence[str]) -> bool:
    return any(words.search(fold(each)) and not _DAY.fullmatch(fold(each)) for each in keys)


def check_key(engine: Engine, baskets: Baskets, counts: Counts, *, is_partial: bool) -> None:
    """Refuse a key that stands for several sales, as where a till starts its numbers again.

    Part of a source cannot settle a doubt, so any doubt refuses it, and the whole source is then read.
    """
    if names_people(baskets.keys) or fold(baskets.customer or "") in map(fold, baskets.keys):
        return
    doubts = []
    if counts.with_two_customers:
        shared, spanning, example, one, other = engine.row(baskets.query("sources/checks/shared_baskets"))
        finding = f"The basket {example} has lines of the customers {one} and {other}"
        if shared > _SLIPS * counts.with_customer:
            raise _reused(baskets, finding, shared, counts, is_by_day=bool(spanning) or not baskets.date)
        doubts.append((finding, shared))
    if counts.with_two_stores:
        example, one, other = engine.row(baskets.query("sources/checks/basket_of_two_stores"))
        finding = f"The basket {example} has lines of the stores {one} and {other}"
        if counts.with_two_stores > _SLIPS * counts.baskets:
            raise _reused(baskets, finding, counts.with_two_stores, counts, is_by_day=bool(counts.spanning_days))
        doubts.append((finding, counts.with_two_stores))
    if counts.spanning_days:
        spans = _spans(engine, baskets)
        finding = f"The basket {spans.example} has lines of {spans.first_day} and of {spans.last_day}"
        if _have_come_round(engine, baskets, spans, counts):
            raise _reused(baskets, finding, spans.baskets, counts, is_by_day=True)
        if spans.beyond_midnight:
            doubts.append((finding, spans.baskets))
    for finding, found in doubts[:1]:
        if is_partial:
            raise InputError(f"{finding}. If baskets are meant to be so, add --trust basket.")
        engine.progress.notice(
            f"{finding}{_and_others(found, counts)}. Each is read as one basket. If they are different sales, add the "
            "columns that tell them apart to --basket."
        )


class _Spans(NamedTuple):
    """As `sources/checks/spanning_baskets` has them."""

    baskets: int
    beyond_midnight: int
    like_the_previous: int
    lines: int
    lines_of_long_spans: int
    example: str
    first_day: date
    last_day: date


def _spans(engine: Engine, baskets: Baskets) -> _Spans:
    query = "SELECT min(day), max(day) FROM ($lines) AS lines WHERE basket_key IS NOT NULL"
    first, last = engine.row(sql(query, lines=baskets.lines))
    return _Spans(*engine.row(baskets.query("sources/checks/spanning_baskets", days_of_the_sales=(last - first).days)))


def _have_come_round(engine: Engine, baskets: Baskets, spans: _Spans, counts: Counts) -> bool:
    """Whether the keys that span days are numbers that came round again.

    Those come back in order, so that each has the days of the one before it, or just later ones. A tab that is open
    at midnight, an order that is sent in parts and a customer who comes again do not.
    """
    (lines,) = engine.row(sql("SELECT count(basket_key) FROM ($lines) AS lines", lines=baskets.lines))
    are_in_order = spans.baskets > 1 and spans.like_the_previous >= 0.75 * (spans.baskets - 1)
    if are_in_order and (spans.beyond_midnight >= _LONG_RUN or spans.lines > lines / 2):
        return True
    # In a small shop, or where a condition has left gaps in the numbers, the order does not show.
    if _is_called(_RECEIPT, baskets.keys) and spans.beyond_midnight > counts.baskets / 10:
        return True
    return _is_called(_SALE, baskets.keys) and spans.lines_of_long_spans > lines / 2


def _reused(baskets: Baskets, finding: str, found: int, counts: Counts, *, is_by_day: bool) -> InputError:
    spare = [each for each in baskets.columns if fold(each) not in map(fold, baskets.keys)]
    days = [baskets.date] if baskets.date else [each for each in spare if _DAY.fullmatch(fold(each))][:1]
    places = [each for each in spare if _PLACE.fullmatch(fold(each)) or fold(each) == fold(baskets.store or "")]
    added = [*(days if is_by_day else ()), *places]
    key = shlex.quote(",".join([*baskets.keys, *(added or [baskets.customer or ""])]))
    by_the_day = ""
    if is_by_day and days:
        by_the_day = f" If {days[0]} has a time that changes within a receipt, make a column of its day with --query."
    return InputError(
        f"{finding}{_and_others(found, counts)}. The key is used again for other sales, which would be merged. Name "
        f"all the columns that tell baskets apart, as in --basket {key}.{by_the_day} If a basket is meant to hold "
        "several sales, add --trust basket."
    )


def _and_others(found: int, counts: Counts) -> str:
    return f", and it is so for {found:,} of the {counted(counts.baskets, 'basket')}" if found > 1 else ""


def check_amounts(engine: Engine, baskets: Baskets, counts: Counts) -> None:
    """Refuse an amount that is the same within each basket, and differs between them. It is the basket's total."""
    if counts.with_equal_amounts < max(2, 0.9 * counts.with_two_amounts):
        return
    several, repeating, commonest, example, amount = engine.row(baskets.query("sources/checks/repeated_amounts"))
    # In a shop with one price, or with --amount quantity, most baskets repeat the same number.
    if repeating < max(2, 0.9 * several) or commonest >= 0.8 * repeating:
        return
    total = next((name(each) for each in baskets.columns if fold(each) == fold(baskets.amount or "")), None)
    keys = dict.fromkeys([*baskets.keys, *filter(None, [baskets.customer])])
    share = f"{total or f'({baskets.amount})'} / count(*) OVER (PARTITION BY {', '.join(map(name, keys))})"
    raise InputError(
        f"--amount looks like each basket's total, which would be counted once for every line. It is {amount:,} on all "
        f"lines of the basket {example}, and repeats so in {repeating:,} of the {several:,} baskets with several. Give "
        f"a line's own money or, to share the total out evenly, --amount {shlex.quote(share)} --trust amount. If it is "
        "each line's own, add --trust amount."
    )
