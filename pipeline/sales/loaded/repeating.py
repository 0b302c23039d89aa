"""Loading again: the options that a load remembers, and how the next one takes them up."""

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
from pipeline.options.sales import ROLES, SalesOptions
from pipeline.sales.loaded.description import Description
from pipeline.secrets import redacted
from pipeline.sources.conditions import user_sql
from pipeline.sources.formats.loading import FILENAME
from pipeline.sources.source import located, lookups_of
from pipeline.text import listed

Given = TypeVar("Given", bound=SalesOptions)

_FOUND = ("quantity", "category")
# Beside the remembered options: the folder that the source's paths start from, if they had to stay as typed.
_FOLDER = "folder"
# These say how one run behaves, and nothing of the sales.
_OF_ONE_RUN = {"require_new", *(field.name for field in dataclasses.fields(Options))}


def repeated(options: Given, earlier: Description | None) -> Given:
    """With no source, or the same one and no roles, the last load's options fill in those that are not given."""
    if not (earlier or options.has_source):
        raise InputError(
            "No sales are loaded yet. Name a source and its columns, as in: "
            "basketry load sales.csv --basket basket --item product"
        )
    if not earlier or not _is_a_repeat(options, earlier):
        return options
    if lacking := [each for each in earlier.forgotten if not is_given(options, each)]:
        called = listed("the source" if each == "source" else flag(each) for each in lacking)
        raise InputError(
            f"The last load could not store {called}, for being a frame or holding a password. Give it again."
        )
    taken = {key: value for key, value in earlier.options.items() if key == _FOLDER or not is_given(options, key)}
    if (folder := taken.pop(_FOLDER, None)) and options.source is None and folder != os.getcwd():
        raise InputError(
            f"The sales use {FILENAME}, which holds paths as they were typed in {folder}. Run `load` there."
        )
    if options.item is not None and options.item != earlier.options.get("item"):
        taken.pop("label", None)  # It named the other items.
    return dataclasses.replace(options, **taken)


def remembered(options: SalesOptions) -> tuple[dict[str, Any], list[str]]:
    """A load's options as they can be given again from any folder, with no password, and those that cannot be."""
    given = {key: value for key, value in vars(options).items() if key not in _OF_ONE_RUN and is_given(options, key)}
    source, tables = located(options.source), lookups_of(options)
    uses_filename = any(
        FILENAME in str(value).lower() for key, value in given.items() if key not in ("source", "lookup")
    )
    if source.postgres:
        given["source"] = _without_password(source.postgres)
    elif uses_filename and any(each != store.absolute(each) for each in source.paths):
        given |= {"source": list(source.paths), _FOLDER: os.getcwd()}
    elif "source" in given:
        given["source"] = [*map(store.absolute, source.paths)]
    if tables:
        given["lookup"] = [each.text for each in tables] if all(each.source.frame is None for each in tables) else []
    for key in given.keys() & ({"where", "amount"} if source.postgres else {"query", "where", "amount"}):
        given[key] = _placed(given[key])
    # Only an option that is otherwise found by itself needs its `none` remembered.
    given = {key: "none" if it is ABSENT else it for key, it in given.items() if it is not ABSENT or key in _FOUND}
    forgotten = [key for key, value in given.items() if value == [] or redacted(str(value)) != str(value)]
    return {key: value for key, value in given.items() if key not in forgotten} | _zone(options), forgotten


def _is_a_repeat(options: SalesOptions, earlier: Description) -> bool:
    if options.source is None and not options.table:
        # A query of the table `source` is of the last load's files. Any other reads the database.
        is_of_files = "source" in earlier.options and "source" in user_sql.words(options.query or "")
        if not options.query or is_of_files:
            return True
    own, then = (source_in(each) for each in (remembered(options)[0], earlier.options))
    is_same = own[0] == then[0] and all(mine in (None, theirs) for mine, theirs in zip(own, then, strict=True))
    return is_same and not any(is_given(options, each) for each in (*ROLES, "layout"))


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
