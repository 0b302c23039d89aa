"""Says when stored lines cannot stand in for reading the source. Each `why_` function gives a reason, or None."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import duckdb

from pipeline.engines.duck import DuckDB
from pipeline.options.fields import flag
from pipeline.sales.listed import SHARED_AMOUNTS
from pipeline.sales.roles import Roles
from pipeline.sales.stored.manifest import Manifest
from pipeline.secrets import redacted
from pipeline.sources.conditions import user_sql
from pipeline.sources.delivery import Delivery
from pipeline.sources.source import Source
from pipeline.statements import load
from pipeline.version import __version__

VERSION_SETTING = "the version of basketry or DuckDB"
# These fields of `Roles` act on the stored lines, so a change to them needs no reading.
_APPLIED_LATER = ("window", "exclude", "include")
# What a message calls the fields that are not named as their option is.
_FIELD_NAMES = {"nulls": "--null", "category": "the column of categories"}


def current_settings(engine: DuckDB, source: Source, roles: Roles) -> dict[str, Any]:
    """Give all that decides what a row means, by what a message calls it. If any changes, the line store is rebuilt.

    Every declared field of the dialect, the notation and the roles counts, so that a new one cannot be forgotten.
    """
    fields = {"table": source.table, "query": source.query, "where": source.where, "fill": source.fill}
    fields["timezone"] = engine.timezone.removeprefix("Etc/")
    fields |= asdict(source.dialect) | asdict(source.notation) | asdict(roles)
    settings: dict[str, Any] = {
        _FIELD_NAMES.get(field, flag(field)): redacted(value) if isinstance(value, str) else value
        for field, value in fields.items()
        if field not in _APPLIED_LATER
    }
    settings["--lookup"] = [each.keys for each in source.lookups]
    # DuckDB's checksums may differ between its versions. This comes last, since a message names the last that differs.
    settings[VERSION_SETTING] = __version__, duckdb.__version__
    return dict(json.loads(json.dumps(settings)))  # So that it compares equal to its stored copy.


def why_parts_are_dependent(engine: DuckDB, source: Source, roles: Roles) -> str | None:
    """Say why a part that has not changed could give other lines now. A server's query is checksummed as it comes."""
    if roles.layout != "long":
        return f"what a row means under --layout {roles.layout} can depend on the other rows"
    if source.fill:
        return "--fill looks across rows"
    texts = {"--query": None if source.postgres else source.query, "--where": source.where, "--amount": roles.amount}
    for option, text in texts.items():
        if not text:
            continue
        from pipeline.sources.conditions import references  # It loads sqlglot.

        if redacted(text) != text:
            return f"{option} seems to hold a password, and so is not stored for comparison"
        if user_sql.varies(text):
            return f"{option} depends on the clock or on chance"
        if not references.is_row_by_row(text, is_query=option == "--query"):
            return f"{option} looks across rows, or at another table"
        names = sorted(references.unknown_functions(text))
        if names and (functions := engine.rows(load("sales/stored/cross_row_functions", names=names))):
            return f"{option} calls {functions[0][0]}, which may look across rows"
    return None


def why_inference_differs(manifest: Manifest, delivery: Delivery, types: Mapping[str, str]) -> str | None:
    """Say why the parts that were read might have got other types or notations, had they been read with the rest."""
    if new_readings := delivery.readings - {(column, way) for column, way in manifest.readings}:
        return f"the new lines write {min(new_readings)[0]} in another way than the old"
    if retyped := [each for each in {*types, *manifest.types} if types.get(each) != manifest.types.get(each)]:
        column = min(retyped)
        subject = "basket key or group" if column == "basket_key" else manifest.source_names.get(column, column)
        return f"the new lines have another type of {subject} than the old"
    return None


def why_amounts_may_change(manifest: Manifest) -> str | None:
    """Say why the amounts of a part that has not changed could be others now."""
    is_shared_out = SHARED_AMOUNTS in map(tuple, manifest.readings)
    return "the money of a cell with several items is shared by prices that all lines show" if is_shared_out else None


def why_types_may_change(manifest: Manifest) -> str | None:
    """Say why a column of `--by` could change its type when a file goes: it is text while any file has it as text."""
    for column in manifest.by:
        # Of the ways in which a column was read, the types are single words in capitals, such as VARCHAR.
        types = {way for each, way in manifest.readings if each == column and way.isupper() and " " not in way}
        if len(types) > 1:
            return f"the files differ in the type of {column}"
    return None
