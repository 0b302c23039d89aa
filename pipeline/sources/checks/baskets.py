"""Checks that each basket is one sale, to one customer, in one store, on one day, and that each line has its own money.

One pass over all the lines counts the baskets that look otherwise. Only if there are any is a closer look taken.
"""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.statements import Sql, Value, load, name, sql
from pipeline.text import counted, fold

# A till's receipt is of one day. A sale of another kind may be sent or billed in parts.
_RECEIPT = re.compile(r"receipt|ticket|transaction|txn|\bbon|beleg")
_SALE = re.compile(rf"{_RECEIPT.pattern}|trans|basket|invoice|order|bill|check|cheque|sale")
_PERSON = re.compile(r"cust|client|household|member|user|card|account|shopper|buyer|person|patient|visitor|mail|^who$")
PLACE = re.compile(
    r"(store|shop|branch|outlet|location|till|register|terminal|lane|pos|filiale|kassen?|kassa|caisse|caja)"
    r"[ _]?(id|no|nr|number|nummer|code)?"
)
_DAY = re.compile(r"(.*[ _])?(date|day)|.*date")

# Up to this share of the baskets may have two customers, or two stores, through typing errors.
_TOLERATED_SHARE = 0.01
# A basket is in sequence if its days are the previous number's, or later by at most its span divided by this.
_SHIFT_DIVISOR = 10
# Keys come from a counter that restarted if this share of them are in sequence, and so many span over two days.
_SHARE_IN_SEQUENCE, _MIN_OVER_TWO_DAYS = 0.75, 10
# An amount is a total if it repeats in this share of the baskets with several lines, unless it is mostly one number.
_SHARE_REPEATING, _SHARE_OF_ONE_PRICE = 0.9, 0.8


@dataclass(frozen=True)
class BasketLines:
    """The purchases to check, and what the user calls their columns."""

    # A query for (basket_key, day, customer, store, amount, item). A line with a null key is left out.
    lines: Sql
    # `basket_key` as text, for messages.
    shown_key: Sql
    keys: Sequence[str]
    date: str | None
    customer: str | None
    store: str | None
    amount: str | None
    # Every column of the source.
    columns: Sequence[str]

    @property
    def ranges(self) -> Sql:
        return load("sources/checks/basket_ranges", lines=self.lines)

    def query(self, path: str, **values: Value) -> Sql:
        return load(path, baskets=self.ranges, key=self.shown_key, **values)


class BasketCounts(NamedTuple):
    baskets: int
    spanning_days: int
    with_customer: int
    with_two_customers: int
    with_two_stores: int
    with_two_amounts: int
    with_equal_amounts: int


def count(engine: Engine, baskets: BasketLines) -> BasketCounts:
    """Count the baskets of each kind. Columns that the sales lack are not asked about, which saves the engine work."""
    kinds = [
        (baskets.date, "first_day < last_day"),
        (baskets.customer, "one_customer IS NOT NULL"),
        (baskets.customer, "one_customer <> other_customer"),
        (baskets.store, "one_store <> other_store"),
        (baskets.amount, "lines_with_amount > 1"),
        (baskets.amount, "lines_with_amount > 1 AND least_amount = greatest_amount"),
    ]
    counts = [sql("count(*) FILTER ($test)", test=Sql(test)) if column else sql("0") for column, test in kinds]
    query = sql("SELECT count(*), $counts FROM (\n$ranges\n) AS baskets", counts=counts, ranges=baskets.ranges)
    return BasketCounts(*engine.row(query))


def is_customer_key(keys: Sequence[str]) -> bool:
    """Whether the key is named like a customer, whose basket is meant to hold many visits."""
    return any(_PERSON.search(fold(each)) for each in keys) and not _is_named_like(_SALE, keys)


def _is_named_like(words: re.Pattern[str], keys: Sequence[str]) -> bool:
    return any(words.search(fold(each)) and not _DAY.fullmatch(fold(each)) for each in keys)


def check_key(engine: Engine, baskets: BasketLines, counts: BasketCounts, *, is_partial: bool) -> None:
    """Refuse a key that stands for several sales, as where a till starts its numbers again.

    Part of a source cannot settle a doubt, so any doubt refuses it, and the whole source is then read.
    """
    if is_customer_key(baskets.keys) or fold(baskets.customer or "") in map(fold, baskets.keys):
        return
    doubts = []
    conflicts = {
        "customer": (counts.with_two_customers, counts.with_customer),
        "store": (counts.with_two_stores, counts.baskets),
    }
    for role, (conflicting, total) in conflicts.items():
        if not conflicting:
            continue
        columns = {"one": name(f"one_{role}"), "other": name(f"other_{role}")}
        spanning, example, one, other = engine.row(baskets.query("sources/checks/conflicting_baskets", **columns))
        doubts.append((f"The basket {example} has lines of the {role}s {one} and {other}", conflicting))
        if conflicting > _TOLERATED_SHARE * total:
            is_by_day = (spanning or not baskets.date) if role == "customer" else counts.spanning_days
            raise _reused_key(baskets, _with_count(*doubts[-1], counts), is_by_day=bool(is_by_day))
    if counts.spanning_days and (doubt := _check_days(engine, baskets, counts)):
        doubts.append(doubt)
    if doubts and is_partial:
        raise InputError(f"{doubts[0][0]}. If baskets are meant to be so, add --trust basket.")
    if doubts:
        engine.progress.notice(
            f"{_with_count(*doubts[0], counts)}. Each is read as one basket. If they are different sales, add the "
            "columns that tell them apart to --basket."
        )


def _check_days(engine: Engine, baskets: BasketLines, counts: BasketCounts) -> tuple[str, int] | None:
    """Refuse keys that span days because a counter restarted. Of any others, give an example and their number.

    A counter's keys come back in sequence, so that each has the days of the one before it, or just later ones. A tab
    that is open at midnight, an order that is sent in parts and a customer who comes again do not.
    """
    extent = "SELECT count(*), min(day), max(day) FROM ($lines) AS lines WHERE basket_key IS NOT NULL"
    all_lines, start, end = engine.row(sql(extent, lines=baskets.lines))
    query = baskets.query("sources/checks/spanning_baskets", days_of_sales=(end - start).days, divisor=_SHIFT_DIVISOR)
    spanning, over_two_days, in_sequence, lines, lines_of_long_spans, example, first_day, last_day = engine.row(query)
    finding = f"The basket {example} has lines of {first_day} and of {last_day}"
    are_in_sequence = spanning > 1 and in_sequence >= _SHARE_IN_SEQUENCE * (spanning - 1)
    if (
        (are_in_sequence and (over_two_days >= _MIN_OVER_TWO_DAYS or lines > all_lines / 2))
        # In a small shop, or where a condition has left gaps in the numbers, the sequence does not show.
        or (_is_named_like(_RECEIPT, baskets.keys) and over_two_days > counts.baskets / 10)
        or (_is_named_like(_SALE, baskets.keys) and lines_of_long_spans > all_lines / 2)
    ):
        raise _reused_key(baskets, _with_count(finding, spanning, counts), is_by_day=True)
    return (finding, spanning) if over_two_days else None


def _reused_key(baskets: BasketLines, finding: str, *, is_by_day: bool) -> InputError:
    """Build the error for a reused key. It suggests a longer one, with the source's columns of dates and places."""
    others = [each for each in baskets.columns if fold(each) not in map(fold, baskets.keys)]
    day = baskets.date or next((each for each in others if _DAY.fullmatch(fold(each))), None)
    added = [each for each in others if PLACE.fullmatch(fold(each)) or fold(each) == fold(baskets.store or "")]
    if_timed = ""
    if is_by_day and day:
        added.insert(0, day)
        if_timed = f" If {day} has a time that changes within a receipt, make a column of its day with --query."
    key = shlex.quote(",".join([*baskets.keys, *(added or [baskets.customer or ""])]))
    return InputError(
        f"{finding}. The key is used again for other sales, which would be merged. Name all the columns that tell "
        f"baskets apart, as in --basket {key}.{if_timed} If a basket is meant to hold several sales, add "
        "--trust basket."
    )


def _with_count(finding: str, baskets: int, counts: BasketCounts) -> str:
    if baskets < 2:
        return finding
    return f"{finding}, and it is so for {baskets:,} of the {counted(counts.baskets, 'basket')}"


def check_amounts(engine: Engine, baskets: BasketLines, counts: BasketCounts) -> None:
    """Refuse an amount that is the same within each basket, and differs between them. It is the basket's total."""
    if counts.with_equal_amounts < max(2, _SHARE_REPEATING * counts.with_two_amounts):
        return
    several, repeating, commonest, example, amount = engine.row(baskets.query("sources/checks/repeated_amounts"))
    # In a shop with one price, or with --amount quantity, most baskets repeat the same number.
    if repeating < max(2, _SHARE_REPEATING * several) or commonest >= _SHARE_OF_ONE_PRICE * repeating:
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
