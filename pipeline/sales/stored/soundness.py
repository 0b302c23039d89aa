"""When what an earlier run kept can stand in for reading the source."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import duckdb

from pipeline.engines.duck import DuckDB
from pipeline.options.fields import flag
from pipeline.sales.roles import Roles
from pipeline.sales.stored.memo import Memo
from pipeline.secrets import redacted
from pipeline.sources.conditions import user_sql
from pipeline.sources.delivery import Delivery
from pipeline.sources.source import Source
from pipeline.statements import load
from pipeline.version import __version__

# These act on the stored lines, so a change to them needs no reading.
_APPLIED_LATER = ("window", "exclude")


def settings(engine: DuckDB, source: Source, roles: Roles) -> dict[str, Any]:
    """By what a message calls each. DuckDB's checksums may differ between its versions."""
    given = {
        "table": source.table,
        "query": source.query,
        "where": source.where,
        "timezone": engine.timezone.removeprefix("Etc/"),
    }
    given |= asdict(source.dialect) | asdict(source.notation) | vars(roles)
    named = {"nulls": "--null", "category": "the column of categories"}
    found: dict[str, Any] = {named.get(key, flag(key)): given[key] for key in given if key not in _APPLIED_LATER}
    found |= {key: redacted(value) for key, value in found.items() if isinstance(value, str)}
    found["--lookup"] = [each.keys for each in source.lookups]
    found["the version of basketry or DuckDB"] = __version__, duckdb.__version__
    return dict(json.loads(json.dumps(found)))


def why_parts_depend(engine: DuckDB, source: Source, roles: Roles) -> str | None:
    """Why a part that has not changed could give other lines now. A server's query is checksummed as it comes."""
    if roles.layout != "long":
        return f"what a row means under --layout {roles.layout} can depend on the other rows"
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
        for (function,) in engine.rows(load("sales/stored/wide_functions", names=names)) if names else ():
            return f"{option} calls {function}, which may look across rows"
    return None


def why_read_otherwise(memo: Memo, delivery: Delivery, types: Mapping[str, str]) -> str | None:
    """Why the parts that were read might have been read in another way together with the rest."""
    for column, _ in sorted(delivery.readings - {(column, way) for column, way in memo.readings}):
        return f"the new lines write {column} in another way than the old"
    for column in sorted(each for each in {*types, *memo.types} if types.get(each) != memo.types.get(each)):
        called = "basket key or group" if column == "basket_key" else memo.source_names.get(column, column)
        return f"the new lines have another type of {called} than the old"
    return None


def why_types_may_change(memo: Memo) -> str | None:
    """A group is text while any file has it as text, so it could change its type when that file goes."""
    for column in memo.by:
        if len({way for each, way in memo.readings if each == column and way.isupper() and " " not in way}) > 1:
            return f"the files differ in the type of {column}"
    return None
