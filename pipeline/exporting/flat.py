"""An analysis's tables as queries that any database can hold: no lists, and a `run_id` on every row."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.errors import InputError
from pipeline.results.catalog import Catalog
from pipeline.results.database import key
from pipeline.results.schema import RUNS, Column, Table
from pipeline.results.workspace import Workspace
from pipeline.sources.values.text import is_nested
from pipeline.statements import Sql, aliased, cast, load, name, sql
from pipeline.text import listed, suggestion

RULE_ITEMS = Table(
    "rule_items",
    "One row per rule and item in it.",
    ("rule_key", "item"),
    {
        "rule_key": Column("VARCHAR", "The rule, in rules."),
        "side": Column("VARCHAR", "antecedent or consequent."),
        "item": Column("VARCHAR", "The item."),
    },
)
# These repeat the source, and are as large.
_ON_REQUEST = ("transactions", "points")


@dataclass(frozen=True)
class Flat:
    name: str
    query: Sql
    # None for a table of the user's own.
    declared: Table | None


@dataclass(frozen=True)
class Export:
    analysis: str
    tables: Sequence[Flat]
    # Whether the tables were not chosen by name.
    is_whole: bool
    # The analysis's last run, and text that differs whenever a run has changed the tables.
    run_id: int
    stamp: str


def planned(workspace: Workspace, stored: Catalog, wanted: Sequence[str], declared: Mapping[str, Table]) -> Export:
    schema = key(stored.schema, "")[0]
    versions = {at[1]: run for at, run in workspace.versions().items() if at[0] == schema}
    if not versions:
        raise stored.unknown()
    last = max(run[0] for run in versions.values())
    present = {at[1]: entry for at, entry in sorted(stored.entries.items()) if at[0] == schema and at[1][0] != "_"}
    usual = [each for each, entry in present.items() if entry.is_ours and each not in _ON_REQUEST]
    names = [key("", each)[1] for each in wanted] or usual
    queries = {each: sql("FROM $table", table=stored[each]) for each in present}
    if stored.has("rules"):
        queries[RULE_ITEMS.name] = load("exporting/rule_items", rules=stored["rules"])
        versions[RULE_ITEMS.name] = versions["rules"]
        names += [RULE_ITEMS.name] * ("rules" in names)
    for each in (each for each in names if each not in queries):
        raise InputError(
            f"--tables: there is no table {each!r}.{suggestion(each, queries)} There are: {listed(queries)}."
        )
    tables = []
    for each in dict.fromkeys(names):
        is_ours = each == RULE_ITEMS.name or present[each].is_ours
        run_id = None if is_ours and each == RUNS.name else versions[each][0] if is_ours and each in versions else last
        meaning = {**declared, RUNS.name: RUNS, RULE_ITEMS.name: RULE_ITEMS}.get(each) if is_ours else None
        tables.append(Flat(each, _flattened(workspace, queries[each], run_id), meaning))
    stamp = hashlib.sha256(repr((sorted(names), sorted(versions.items()))).encode()).hexdigest()[:16]
    return Export(stored.schema, tables, not wanted, last, stamp)


def _flattened(workspace: Workspace, query: Sql, run_id: int | None) -> Sql:
    picks = []
    for column, kind in workspace.engine.columns(query).items():
        value = name(column)
        if is_nested(kind):
            value = sql("array_to_string($x, ', ')", x=value) if kind.endswith("]") else cast(value, "VARCHAR")
        picks.append(aliased(value, f"by_{column}" if run_id and column.lower() == "run_id" else column))
    picks += [aliased(cast(run_id, "BIGINT"), "run_id")] if run_id else []
    return sql("SELECT $picks FROM (\n$query\n)", picks=picks, query=query)
