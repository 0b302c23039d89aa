"""Finds the columns that say when, who, what, in which basket, and where."""

import re

from pipeline.errors import InputError
from pipeline.options.fields import ABSENT
from pipeline.sales.detection.choices import Choices
from pipeline.sales.detection.names import named_like, ranks
from pipeline.sources.checks.baskets import PLACE
from pipeline.statements import name, sql
from pipeline.text import fold
from pipeline.values import NULL_WORDS

# A basket has one day, one customer and one store, but for so many typing errors.
_NEARLY_ALL = 0.99
# An item has one name and one category, but for so many that were renamed or moved.
_MOST_ITEMS = 0.75
# A key is on at least this share of the lines, and a store of the baskets.
_FILLED = 0.9
# What stands for the customer on the orders of guests. It is so many times as common as any real customer.
_GUEST = r"(?i)0|-1|guest|anonymous|unknown|walk.?in.*"
_GUEST_TIMES = 3
# With fewer rows, a column may have no value twice by chance.
_ROWS_TO_REPEAT = 30
# With fewer customer-days for each line than this, those days are a rival to a key that groups no lines.
_DAYS_PER_LINE = 0.75


def find_date(choices: Choices) -> None:
    sample = choices.sample
    dated = [list(filter(sample.is_date, rank)) for rank in ranks("date", choices.own_columns)]
    choices.found["date"] = choices.pick("date", dated, sample.day)


def find_customer(choices: Choices) -> None:
    """Take the surest name, unless another column tells more customers apart, as an email does among guests."""
    sample, known = choices.sample, {}
    for each in named_like("customer", choices.own_columns):
        test = "coalesce(NOT regexp_full_match($text, $guest) AND regexp_matches($text, '[\\pL\\pN]'), false)"
        known[each] = sample.share(sql(test, text=sample.text(each), guest=_GUEST))
    best = max(known.values(), default=0)
    usable = [each for each, share in known.items() if share and share >= _FILLED * best]
    usable = [each for each in usable if not _guest_in(choices, each)] or usable
    choices.found["customer"] = choices.pick("customer", ranks("customer", usable))


def find_null(choices: Choices) -> None:
    """Have the value that stands for all guests count as missing, unless it means something in another role."""
    sample, customer = choices.sample, choices["customer"]
    if not (guest := _guest_in(choices, customer)):
        return
    others = [each for role in ("basket", "item", "store", "quantity") for each in choices.columns_of(role)]
    if any(sample.share(sql("($text = $guest)", text=sample.text(each), guest=guest)) for each in others):
        choices.remarks.append(f"The customer {guest} may stand for all guests. If so, blank it with a --query.")
        return
    written = sample.values_of(sql("trim(CAST($x AS VARCHAR))", x=name(customer)))
    choices.found["null"] = (guest, *(each for each in NULL_WORDS if each in written))
    choices.remarks.append(f"The customer {guest} is taken for all guests, and so for no one.")


def _guest_in(choices: Choices, column: str) -> str | None:
    """Give the column's commonest value, if that is called like a guest and is far commoner than the next."""
    sample, text = choices.sample, choices.sample.text(column)
    commonest = sample.values_of(text)[:2]
    if len(commonest) < 2 or not re.fullmatch(_GUEST, commonest[0]):
        return None
    first, second = (sample.share(sql("($text = $value)", text=text, value=each)) for each in commonest)
    return commonest[0] if first >= _GUEST_TIMES * second else None


def find_item(choices: Choices) -> None:
    """Take a code if every named line has one, and else the name."""
    sample = choices.sample
    lists = [each for each, kind in sample.table.types.items() if kind in ("VARCHAR[]", "BIGINT[]", "INTEGER[]")]
    if listed := named_like("item name", lists):
        choices.found["item"] = listed[0]
        return
    named = [each for each in named_like("item name", choices.own_columns) if sample.distinct(sample.text(each))]
    codes = [each for each in named_like("item code", choices.own_columns) if sample.distinct(sample.text(each))]
    if named:
        lacks_code = "($name IS NOT NULL AND $code IS NULL)"
        label = sample.text(named[0])
        codes = [each for each in codes if not sample.share(sql(lacks_code, name=label, code=sample.text(each)))]
    # A column such as item_id may number the lines.
    repeating = [each for each in (*codes, *named) if sample.distinct(sample.text(each)) < sample.rows]
    if repeating and sample.rows >= _ROWS_TO_REPEAT:
        codes = [each for each in codes if each in repeating]
    by_name = [rank[:1] for rank in ranks("item name", named)]
    choices.found["item"] = choices.pick("item", [*ranks("item code", codes), *by_name])


def find_vague_item(choices: Choices) -> None:
    """Take a column called just `name` if it changes within baskets, which a customer's name does not."""
    sample = choices.sample
    for each in named_like("vague item", choices.own_columns):
        if sample.share_with_one(choices.basket_key, sample.text(each)) < _FILLED:
            choices.found["item"] = each


def find_basket(choices: Choices) -> None:
    """Take a key that groups the lines, with a day and a customer to each group, or else a customer's day."""
    sample, columns = choices.sample, choices.own_columns
    named = [each for each in named_like("basket", columns) if sample.share_filled(sample.text(each)) >= _FILLED]
    vague = [each for each in named_like("vague basket", columns) if _could_be_a_receipt(choices, each)]
    candidates = [*named, *vague]
    # Each test may rule some out, but not all. If the best of them still looks wrong, the checks of all lines say so.
    grouping = [each for each in candidates if sample.distinct(sample.text(each)) < sample.rows]
    candidates = grouping or candidates
    candidates = [each for each in candidates if _is_one_sale(choices, each)] or candidates
    key = choices.pick("basket", [*ranks("basket", candidates), *ranks("vague basket", candidates)])
    has_days = choices["customer"] and choices["date"]
    if key and not grouping and has_days and _days_group_lines(choices):
        cause = f"{key} is different on every line, so a basket could be one line, or a customer's day"
        choices.doubt("basket", cause, [ABSENT, key])
    if key:
        # Tills may each count from 1.
        places = [each for each in columns if PLACE.fullmatch(fold(each)) and _splits(choices, key, each)]
        choices.found["basket"] = (key, *places)
        return
    for each in named_like("basket", columns):
        if (share := sample.share_filled(sample.text(each))) > 1 - _FILLED and "basket" in choices.wanted:
            raise InputError(
                f"{each} looks like the --basket, but is blank on {1 - share:.0%} of the lines. Fill it down in a "
                f"spreadsheet or, to leave those lines out, add --basket {each!r}."
            )
    if has_days:
        choices.found["basket"] = ABSENT


def find_store(choices: Choices) -> None:
    """Take the surest name that nearly every basket has one value of. A column with several values comes first."""
    sample, key = choices.sample, choices.basket_key
    candidates = []
    for each in named_like("store", choices.own_columns):
        text = sample.text(each)
        is_filled = sample.distinct(*key, text) >= _FILLED * sample.distinct(*key)
        # A customer may go to two stores on one day.
        if is_filled and (choices["basket"] is ABSENT or sample.share_with_one(key, text) >= _NEARLY_ALL):
            candidates.append(each)
    varied = [each for each in candidates if sample.distinct(sample.text(each)) > 1]
    choices.found["store"] = next(iter(varied or candidates), None)


def find_label(choices: Choices) -> None:
    """Take a name that goes with the item. Failing that, its kind and its size say more than a code does."""
    if not (named_like("item code", [choices["item"]]) or _codes_among(choices, [choices["item"]])):
        return
    for kinds in (["item name"], ["vague item"], ["item kind", "item size"]):
        columns = [_first_of_item(choices, kind) for kind in kinds]
        if columns[0] and columns[0] not in _codes_among(choices, columns[:1]):
            choices.found["label"] = tuple(filter(None, columns))
            return


def find_category(choices: Choices) -> None:
    choices.found["category"] = _first_of_item(choices, "category")


def _first_of_item(choices: Choices, kind: str) -> str | None:
    """Give the first column of this kind that has one value for each item."""
    sample, item = choices.sample, [choices.sample.text(choices["item"])]
    columns = (each for each in named_like(kind, choices.free_columns) if sample.distinct(sample.text(each)))
    return next((each for each in columns if sample.share_with_one(item, sample.text(each)) >= _MOST_ITEMS), None)


def _codes_among(choices: Choices, columns: list[str | None]) -> list[str]:
    """Pick the columns most of whose values have no word in them."""
    sample, has_word = choices.sample, "regexp_matches($text, '\\pL{3}|[^[:ascii:]]') AND $text !~ '\\S*\\d\\S*'"
    return [each for each in columns if each and sample.share(sql(has_word, text=sample.text(each))) < 0.5]


def _could_be_a_receipt(choices: Choices, column: str) -> bool:
    sample, text = choices.sample, choices.sample.text(column)
    is_numbered = sample.share(sql("coalesce(regexp_full_match($text, '\\S*\\d\\S*'), false)", text=text)) >= _FILLED
    is_grouping = sample.distinct(text) < sample.rows or fold(column) == "name"
    return bool(choices["date"]) and is_numbered and is_grouping and _is_one_sale(choices, column)


def _is_one_sale(choices: Choices, column: str) -> bool:
    sample, facts = choices.sample, []
    if choices["date"]:
        facts.append(sample.day(choices["date"]))
    if choices["customer"]:
        facts.append(sample.text(choices["customer"]))
    return all(sample.share_with_one([sample.text(column)], each) >= _NEARLY_ALL for each in facts)


def _days_group_lines(choices: Choices) -> bool:
    """Whether customers often have several lines on one day."""
    sample = choices.sample
    customer = sample.text(choices["customer"])
    lines, days = sample.rows * sample.share_filled(customer), sample.distinct(customer, sample.day(choices["date"]))
    return lines >= _ROWS_TO_REPEAT and days < _DAYS_PER_LINE * lines


def _splits(choices: Choices, key: str, place: str) -> bool:
    """Whether many of a key's values come up in several places."""
    sample = choices.sample
    return sample.share_with_one([sample.text(key)], sample.text(place)) < _NEARLY_ALL
