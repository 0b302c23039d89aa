"""The options of a command that names no source: what it takes from the load, and what the load cannot give it."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pipeline.errors import InputError
from pipeline.options.fields import ABSENT, flag, is_given
from pipeline.options.sales import ROLES, DatedOptions, SalesOptions
from pipeline.progress import Progress
from pipeline.sales.loaded import columns
from pipeline.sales.loaded.description import Description
from pipeline.sources.conditions import user_sql
from pipeline.text import fold, listed

Given = TypeVar("Given", bound=SalesOptions)

# A command takes these from the load, unless it is given its own.
_INHERITED = ("returns", "as_of", "timezone", "decimal", "date_format")
# These had their effect when the source was read.
_SETTLED = ("delimiter", "null", "skip_rows", "sheet", "layout")
# These name a column that then serves as the category.
_CATEGORIES = ("across", "within", "mix")
_TIME_OF_DAY = re.compile(r"""(?i)\b(hour|minute|second)\W+(from\W+)?date\b|\bdate\b[^']{1,12}'[^']*\d:\d\d""")


def with_roles(options: Given, sales: Description, progress: Progress) -> Given:
    """The options that would give the same result from the load's source. A role's name stands for its columns."""
    _check_columns(options, sales)
    changes: dict[str, Any] = {}
    for option in (each for each in (*ROLES, *_CATEGORIES) if hasattr(options, each)):
        given = _as_list(options, option)
        role = option if getattr(options, option) is None or _is_as_loaded(options, option, sales) else ",".join(given)
        # As anything but the date, `date` means the day, which no column of the source need be.
        found = None if role == "date" != option else sales.roles.get(role)
        if found and (option in ("basket", "label") or len(found) == 1):
            changes[option] = tuple(found) if option in ("basket", "label") else found[0]
    if options.label is None and [changes.get("item")] != sales.roles.get("item"):
        changes.pop("label", None)  # A product's name would pass for that of its whole category.
    for option in (each for each in _INHERITED if hasattr(options, each) and not is_given(options, each)):
        changes[option] = None if option == "as_of" and options.date is ABSENT else sales.options.get(option)
    filled = dataclasses.replace(options, **changes)
    _check_roles(filled, sales)
    if isinstance(filled, DatedOptions) and filled.date:
        _check_days(filled, sales, progress)
    return filled


def _as_list(options: SalesOptions, option: str) -> list[str]:
    """The option's columns, folded."""
    given = getattr(options, option, None) or ()
    return [fold(each) for each in ([given] if isinstance(given, str) else given)]


def _is_as_loaded(options: SalesOptions, option: str, sales: Description) -> bool:
    """Whether the role has been given just as `load` was given it."""
    return option in sales.roles and _as_list(options, option) == [*map(fold, sales.roles[option])]


def _mentioned(options: SalesOptions, sales: Description) -> Iterator[tuple[str, str]]:
    """Each column that the options name, folded, with its option."""
    for option in (*ROLES, *_CATEGORIES, "by", "where"):
        given = [] if _is_as_loaded(options, option, sales) else _as_list(options, option)
        if given and option in ("where", "amount") and user_sql.is_expression(text := getattr(options, option)):
            given = sorted({*given, *user_sql.study([text]).mentioned})
        yield from ((option, each) for each in given)


def _check_columns(options: SalesOptions, sales: Description) -> None:
    """Refuse a name that means one thing in the source and another here, or that was not loaded."""
    offered, clashes = set(map(fold, columns.for_commands(sales))), columns.clashes(sales)
    in_source = {fold(each): each for each in sales.source_columns}
    for option, each in _mentioned(options, sales):
        if each in clashes:
            keep = "" if f"source_{each}" in offered else f", after `basketry load --keep {in_source[each]}`"
            raise InputError(
                f"{flag(option)}: {each} could mean the load's --{each}, or the source's own column of that name. "
                f"Write loaded_{each} for the first, or source_{each} for the second{keep}."
            )
        if each in in_source and each not in offered:
            role = next(
                (role for role in ("date", "amount") if [*map(fold, sales.roles.get(role, ()))] == [each]), None
            )
            other = {"date": " For its day, write date.", "amount": " With refunds given their sign, it is amount."}
            raise InputError(
                f"{flag(option)}: the column {in_source[each]} was not loaded as it is.{other.get(role or '', '')} "
                f"To store it, add it to --keep in `basketry load`."
            )
    if _TIME_OF_DAY.search(options.where or "") and "date" in sales.roles:
        called = sales.roles["date"][0]
        raise InputError(
            f"--where: date is the day, with no time. For the time, add {called} to --keep in `basketry load`, and "
            f"write {'source_date' if fold(called) == 'date' else called}."
        )


def _check_roles(options: SalesOptions, sales: Description) -> None:
    lacking = [each for each in options.lacking_roles if each != "--basket"]
    if isinstance(options, DatedOptions) and (options.window or options.as_of) and not options.date:
        lacking.append("--date")
    if not (options.item or options.needed_roles):
        lacking.append("--item")
    if lacking:
        raise InputError(
            f"{options.command} needs {listed(dict.fromkeys(lacking))}, which the loaded sales lack. "
            f"Name the column, as in: basketry load {lacking[0]} COLUMN"
        )
    for each in (each for each in _SETTLED if hasattr(options, each) and is_given(options, each)):
        own = getattr(options, each)
        if each == "layout" or (list(own) if isinstance(own, tuple) else own) != sales.options.get(each):
            raise InputError(f"{flag(each)} says how a source is written. Give it to `load`, or name a source.")


def _check_days(options: DatedOptions, sales: Description, progress: Progress) -> None:
    last_day = sales.options.get("as_of")
    if last_day and (not options.as_of or str(options.as_of) > last_day):
        raise InputError(f"--as-of: the sales were loaded only up to {last_day}. Run `basketry load --as-of none`.")
    if sales.first_day and options.as_of != last_day and not options.window:
        progress.notice(f"Only the days from {sales.first_day} are loaded.")
    if options.timezone and options.timezone.lower() != sales.timezone.lower():
        progress.notice(f"The sales got their days in {sales.timezone}. To change that, give --timezone to `load`.")
