"""Saves a load's options, and restores them so that `load` can be run again with none.

Both work on all the declared fields of the options, so that a new option is repeated with no change here.
"""

import dataclasses
import os
import re
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import unquote

from pipeline import store
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import ABSENT, flag, is_given
from pipeline.options.sales import ROLES, LoadingOptions
from pipeline.sales.loaded.description import LoadDescription
from pipeline.secrets import redacted
from pipeline.sources.columns import FILENAME
from pipeline.sources.conditions import user_sql
from pipeline.sources.source import lookups_of, parse_source
from pipeline.text import listed

OptionsT = TypeVar("OptionsT", bound=LoadingOptions)

# These say how one run behaves, and nothing of the sales, so they are not saved.
_PER_RUN = {"require_new", *(field.name for field in dataclasses.fields(Options))} - {"timezone"}
# These are detected when they are not given, so their `none` must be saved too.
_DETECTED = ("basket", "quantity", "category")


def save_options(options: LoadingOptions) -> tuple[dict[str, Any], list[str], str | None]:
    """Give the `options`, `unsaved_options` and `folder` of a `LoadDescription`.

    The options get a form that works from any folder. A frame, or anything with a password, is left unsaved.
    """
    names = [each.name for each in dataclasses.fields(options) if each.name not in _PER_RUN]
    given = {each: getattr(options, each) for each in names if is_given(options, each)}
    source, tables, folder = parse_source(options.source), lookups_of(options), None
    uses_filename = any(FILENAME in str(given[each]).lower() for each in given.keys() - {"source", "lookup"})
    if source.postgres:
        given["source"] = _without_password(source.postgres)
    elif uses_filename and any(each != store.absolute(each) for each in source.paths):
        given["source"], folder = list(source.paths), os.getcwd()  # The column holds the paths as they were typed.
    elif "source" in given:
        given["source"] = list(map(store.absolute, source.paths))
    if tables:
        given["lookup"] = [each.text for each in tables] if all(each.source.frame is None for each in tables) else []
    # A server runs its own --query, which can name no file of ours.
    for option in given.keys() & ({"where", "amount"} if source.postgres else {"query", "where", "amount"}):
        given[option] = _with_absolute_paths(given[option])
    values, unsaved = {}, []
    for option, value in given.items():
        if value == [] or redacted(str(value)) != str(value):  # Above, a frame has become an empty list.
            unsaved.append(option)
        elif value is not ABSENT:
            values[option] = value
        elif option in _DETECTED:
            values[option] = "none"
    return values, unsaved, folder


def restore_options(options: OptionsT, previous: LoadDescription) -> OptionsT:
    """For a load that repeats the previous one, fill in the options that are not given from that one's."""
    if lacking := [each for each in previous.unsaved_options if not is_given(options, each)]:
        subject = listed("the source" if each == "source" else flag(each) for each in lacking)
        raise InputError(
            f"The last load could not store {subject}, for being a frame or holding a password. Give it again."
        )
    if previous.folder and options.source is None and previous.folder != os.getcwd():
        raise InputError(
            f"The sales use {FILENAME}, which holds paths as they were typed in {previous.folder}. Run `load` there."
        )
    restored = {option: value for option, value in previous.options.items() if not is_given(options, option)}
    if options.item is not None and options.item != previous.options.get("item"):
        restored.pop("label", None)  # It named the other items.
    return dataclasses.replace(options, **restored)


def source_location(saved: Mapping[str, Any]) -> list[object]:
    """Pick from saved options those that say where the sales are: the source, the table and the query."""
    return [saved.get("source"), saved.get("table"), saved.get("query")]


def is_repeat(options: LoadingOptions, previous: LoadDescription) -> bool:
    """Say whether the load names no source, or names the previous one's with no roles."""
    if options.source is None and not options.table:
        # A query of the table `source` is of the last load's files. Any other reads the database.
        is_of_files = "source" in previous.options and "source" in user_sql.words(options.query or "")
        if not options.query or is_of_files:
            return True
    saved, _, _ = save_options(options)
    source, table, query = source_location(saved)
    old_source, old_table, old_query = source_location(previous.options)
    is_same_source = source == old_source and table in (None, old_table) and query in (None, old_query)
    return is_same_source and not any(is_given(options, each) for each in (*ROLES, "layout"))


def _with_absolute_paths(text: str) -> str:
    """Rewrite SQL with an absolute path for each file that it names."""
    if not re.search(r"(?i)\b(from|join)\b.*['\"]", text, re.DOTALL):
        return text
    from pipeline.sources.conditions import references  # It loads sqlglot.

    return references.replace_paths(text, store.absolute)


def _without_password(url: str) -> str:
    """Take the password out of a PostgreSQL URL, so that libpq looks in ~/.pgpass and PGPASSWORD.

    The other parameters stay, since they may ask for encryption.
    """
    address, _, query = url.partition("?")
    kept = [each for each in query.split("&") if each and "password" not in unquote(each.partition("=")[0]).lower()]
    address = re.sub(r"^(postgresql://[^:@/]*):[^@/]*@", r"\1@", address)
    return f"{address}?{'&'.join(kept)}" if kept else address
