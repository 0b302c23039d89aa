"""Completes the options of a command that names no source from the load's, and refuses what the load cannot give."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pipeline.errors import InputError
from pipeline.options.fields import ABSENT, Names, flag, names
from pipeline.options.sales import ROLES, BasketOptions, DatedOptions, GroupedOptions, IncludeOptions, SalesOptions
from pipeline.progress import Progress
from pipeline.sales.loaded import columns
from pipeline.sales.loaded.description import LoadDescription
from pipeline.sources.conditions import user_sql
from pipeline.text import fold, listed

OptionsT = TypeVar("OptionsT", bound=SalesOptions)

# Matches SQL that takes an hour, a minute or a second from `date`, or that compares it with a time.
_TIME_OF_DAY = re.compile(r"""(?i)\b(hour|minute|second)\W+(from\W+)?date\b|\bdate\b[^']{1,12}'[^']*\d:\d\d""")


def fill_from_load(
    options: OptionsT, category_options: Mapping[str, Names], sales: LoadDescription, progress: Progress
) -> OptionsT:
    """Give the options that would get the same result from the load's source.

    `category_options` are the command's further options that name a column of categories, such as `mix`, by name.
    """
    column_options: dict[str, Names] = {role: getattr(options, role) for role in ROLES}
    column_options |= category_options
    _check_columns(options, column_options, sales)
    changes = _source_columns(column_options, sales) | _inherited_settings(options, sales)
    if options.label is None and [changes.get("item")] != sales.roles.get("item"):
        changes.pop("label", None)  # A product's name would pass for that of its whole category.
    filled = dataclasses.replace(options, **changes)
    _check_roles(filled)
    _check_dialect(filled, sales)
    if isinstance(filled, DatedOptions) and filled.date:
        _check_days(filled, sales, progress)
    return filled


def _source_columns(column_options: Mapping[str, Names], sales: LoadDescription) -> dict[str, Any]:
    """Give the source's columns for each option that is not given, or that names a role, as `--item category` does."""
    changes: dict[str, Any] = {}
    for option, value in column_options.items():
        # The loaded role to take the columns of: the option's own, or the one that its value names, if any.
        role = option if value is None or sales.role_is(option, _folded(value)) else ",".join(_folded(value))
        if role == "date" and option != "date":  # Then it means the day, which no column of the source need be.
            continue
        source_columns = sales.roles.get(role, ())
        if source_columns and option in ("basket", "label"):
            changes[option] = tuple(source_columns)
        elif len(source_columns) == 1:
            changes[option] = source_columns[0]
    return changes


def _inherited_settings(options: SalesOptions, sales: LoadDescription) -> dict[str, Any]:
    """Give the settings that a command takes from the load unless it has its own."""
    own = {"returns": options.returns, "timezone": options.timezone}
    own |= {"decimal": options.decimal, "date_format": options.date_format}
    settings = {option: value or sales.options.get(option) for option, value in own.items()}
    if isinstance(options, DatedOptions) and options.as_of is None and options.date is not ABSENT:
        settings["as_of"] = sales.options.get("as_of")
    if isinstance(options, IncludeOptions) and (included := sales.options.get("include")):
        settings["include"] = tuple(dict.fromkeys([*names(included), *names(options.include)]))
    return settings


def _folded(value: Names) -> list[str]:
    """Give an option's column, or columns, as folded names."""
    if not value:
        return []
    return [fold(value)] if isinstance(value, str) else list(map(fold, value))


def _mentioned_columns(
    options: SalesOptions, column_options: Mapping[str, Names], sales: LoadDescription
) -> Iterator[tuple[str, str]]:
    """Yield (option, folded name) for each column that is mentioned, except in a role that is given as to `load`."""
    by = options.by if isinstance(options, GroupedOptions) else None
    for option, value in {**column_options, "by": by, "where": options.where}.items():
        mentioned = _folded(value)
        if not mentioned or sales.role_is(option, mentioned):
            continue
        if option in ("where", "amount") and user_sql.is_expression(str(value)):
            mentioned = sorted({*mentioned, *user_sql.column_usage([str(value)]).mentioned})
        yield from ((option, each) for each in mentioned)


def _check_columns(options: SalesOptions, column_options: Mapping[str, Names], sales: LoadDescription) -> None:
    """Refuse a name that means one thing in the source and another here, or that was not loaded."""
    nameable, ambiguous = set(map(fold, columns.nameable_columns(sales))), columns.ambiguous_roles(sales)
    in_source = {fold(each): each for each in sales.source_columns}
    for option, column in _mentioned_columns(options, column_options, sales):
        if column in ambiguous:
            keep = "" if f"source_{column}" in nameable else f", after `basketry load --keep {in_source[column]}`"
            raise InputError(
                f"{flag(option)}: {column} could mean the load's --{column}, or the source's own column of that name. "
                f"Write loaded_{column} for the first, or source_{column} for the second{keep}."
            )
        if column in in_source and column not in nameable:
            hint = ""
            if sales.role_is("date", [column]):
                hint = " For its day, write date."
            elif sales.role_is("amount", [column]):
                hint = " With refunds given their sign, it is amount."
            raise InputError(
                f"{flag(option)}: the column {in_source[column]} was not loaded as it is.{hint} "
                f"To store it, add it to --keep in `basketry load`."
            )
    if _TIME_OF_DAY.search(options.where or "") and "date" in sales.roles:
        column = sales.roles["date"][0]
        raise InputError(
            f"--where: date is the day, with no time. For the time, add {column} to --keep in `basketry load`, and "
            f"write {'source_date' if fold(column) == 'date' else column}."
        )


def _check_roles(options: SalesOptions) -> None:
    """Refuse a command that needs a role which it has neither been given nor taken from the load."""
    if lacking := [each for each in options.lacking_roles if each != "--basket"]:
        raise InputError(
            f"{options.command} needs {listed(lacking)}, which the loaded sales lack. "
            f"Name the column, as in: basketry load {lacking[0]} COLUMN"
        )


def _check_dialect(options: SalesOptions, sales: LoadDescription) -> None:
    """Refuse `--layout`, and any option on how a file is written unless the load had the same."""
    null = list(options.null) if options.null else None
    dialect = {"delimiter": options.delimiter, "null": null, "skip_rows": options.skip_rows, "sheet": options.sheet}
    dialect["fill"] = list(options.fill) if options.fill else None
    refused = [option for option, value in dialect.items() if value not in (None, sales.options.get(option))]
    if isinstance(options, BasketOptions) and options.layout != "long":
        refused.append("layout")
    if refused:
        raise InputError(f"{flag(refused[0])} says how a source is written. Give it to `load`, or name a source.")


def _check_days(options: DatedOptions, sales: LoadDescription, progress: Progress) -> None:
    """Refuse days after those that were loaded, and point out a load's window or time zone that may surprise."""
    last_day = sales.options.get("as_of")
    if last_day and (not options.as_of or str(options.as_of) > last_day):
        raise InputError(f"--as-of: the sales were loaded only up to {last_day}. Run `basketry load --as-of none`.")
    if sales.first_day and options.as_of != last_day and not options.window:
        progress.notice(f"Only the days from {sales.first_day} are loaded.")
    if options.timezone and options.timezone.lower() != sales.timezone.lower():
        progress.notice(f"The sales got their days in {sales.timezone}. To change that, give --timezone to `load`.")
