"""The options that the last load supplies: its roles to the other commands, and all of them to the next load."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import unquote

from pipeline import store
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import ABSENT, flag, is_given
from pipeline.options.sales import ROLES, DatedOptions, SalesOptions
from pipeline.progress import Progress
from pipeline.sales.loaded.description import Description
from pipeline.secrets import redacted
from pipeline.sources.source import located, lookups_of
from pipeline.text import fold, listed

Given = TypeVar("Given", bound=SalesOptions)

# A command takes these from the load, unless it is given its own.
_INHERITED = ("returns", "as_of", "decimal", "date_format")
# These name a column that then serves as the category.
_CATEGORIES = ("across", "within", "mix")
# These say how one run behaves, and nothing of the sales.
_OF_ONE_RUN = {"require_new", *(field.name for field in dataclasses.fields(Options))}


def with_roles(options: Given, sales: Description, progress: Progress) -> Given:
    """The options that would give the same result from the load's source. A role's name stands for its columns."""
    changes: dict[str, Any] = {}
    for option in (each for each in (*ROLES, *_CATEGORIES) if hasattr(options, each)):
        given = getattr(options, option)
        role = option if given is None else fold(given if isinstance(given, str) else ",".join(given))
        # As anything but the date, `date` means the day, which no column of the source need be.
        found = None if role == "date" != option else sales.roles.get(role)
        if found and (option in ("basket", "label") or len(found) == 1):
            changes[option] = tuple(found) if option in ("basket", "label") else found[0]
    if options.label is None and [fold(changes.get("item") or options.item or "")] != [
        *map(fold, sales.roles.get("item", ()))
    ]:
        changes.pop("label", None)  # A product's name would pass for that of its whole category.
    for option in (each for each in _INHERITED if hasattr(options, each) and not is_given(options, each)):
        changes[option] = None if option == "as_of" and options.date is ABSENT else sales.options.get(option)
    filled = dataclasses.replace(options, **changes)
    _check(filled, sales, progress)
    return filled


def repeated(options: Given, earlier: Description | None) -> Given:
    """For `load`. With no source, or the same one and no roles, the last load's options fill in the rest."""
    if options.has_source:
        own = source_in(remembered(options)[0])
        if (
            not earlier
            or any(is_given(options, each) for each in (*ROLES, "layout"))
            or own != source_in(earlier.options)
        ):
            return options
    elif not earlier:
        raise InputError(
            "No sales are loaded yet. Name a source and its columns, as in: "
            "basketry load sales.csv --basket basket --item product"
        )
    if lacking := [each for each in earlier.forgotten if not is_given(options, each)]:
        called = listed("the source" if each == "source" else flag(each) for each in lacking)
        raise InputError(
            f"The last load could not store {called}, for being a frame or holding a password. Give it again."
        )
    return dataclasses.replace(
        options, **{key: it for key, it in earlier.options.items() if not is_given(options, key)}
    )


def remembered(options: SalesOptions) -> tuple[dict[str, Any], list[str]]:
    """A load's options as they can be given again from any folder, with no password, and those that cannot be."""
    given = {key: value for key, value in vars(options).items() if key not in _OF_ONE_RUN and is_given(options, key)}
    source, tables = located(options.source), lookups_of(options)
    if "source" in given:
        given["source"] = (
            _without_password(source.postgres) if source.postgres else [*map(store.absolute, source.paths)]
        )
    if tables:
        given["lookup"] = [each.text for each in tables] if all(each.source.frame is None for each in tables) else []
    for key in given.keys() & ({"where", "amount"} if source.postgres else {"query", "where", "amount"}):
        given[key] = _placed(given[key])
    given = {key: "none" if value is ABSENT else value for key, value in given.items()}
    forgotten = [key for key, value in given.items() if value == [] or redacted(str(value)) != str(value)]
    return {key: value for key, value in given.items() if key not in forgotten} | _zone(options), forgotten


def _zone(options: Options) -> dict[str, str]:
    return {"timezone": options.timezone} if options.timezone else {}


def source_in(options: Mapping[str, Any]) -> list[object]:
    """Of remembered options, those that say where the sales are."""
    return [options.get(each) for each in ("source", "table", "query")]


def _placed(text: str) -> str:
    """The SQL, with an absolute path for each file that it names."""
    if not re.search(r"(?i)\b(from|join)\b.*['\"]", text, re.DOTALL):
        return text
    from pipeline.sources.conditions import references  # It loads sqlglot.

    return references.placed(text, store.absolute)


def _without_password(url: str) -> str:
    """libpq then looks in ~/.pgpass and PGPASSWORD. The other parameters stay, since they may ask for encryption."""
    address, _, parameters = url.partition("?")
    kept = [
        each for each in parameters.split("&") if each and "password" not in unquote(each.partition("=")[0]).lower()
    ]
    address = re.sub(r"^(postgresql://[^:@/]*):[^@/]*@", r"\1@", address)
    return f"{address}?{'&'.join(kept)}" if kept else address


def _check(options: SalesOptions, sales: Description, progress: Progress) -> None:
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
    if getattr(options, "layout", "long") != "long":
        raise InputError("The loaded sales have one item to a line. Leave out --layout, or name a source.")
    if options.timezone and options.date and options.timezone.lower() != sales.timezone.lower():
        progress.notice(f"The sales got their days in {sales.timezone}. To change that, give --timezone to `load`.")
