"""An analysis's tables as queries that any database can hold: no lists, and a `run_id` on every row."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from pipeline.engines import failures
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.mining.output import rule_key
from pipeline.mining.schema import group_columns
from pipeline.results.catalog import Catalog
from pipeline.results.database import key
from pipeline.results.schema import RUNS, Column, Table
from pipeline.results.workspace import Workspace
from pipeline.statements import Sql, aliased, cast, load, name, sql
from pipeline.text import listed, suggestion
from pipeline.values import is_nested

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
_ON_REQUEST = ("sales_lines", "transactions", "points")


@dataclass(frozen=True)
class Flat:
    name: str
    query: Sql
    is_ours: bool


@dataclass(frozen=True)
class Export:
    analysis: str
    tables: Sequence[Flat]
    # What basketry's own tables and their columns mean, by name.
    declared: Mapping[str, Table]
    # Whether the tables were not chosen by name.
    is_whole: bool
    # The analysis's last run, and text that differs whenever a run has changed its tables.
    run_id: int
    stamp: str


def planned(
    workspace: Workspace, stored: Catalog, wanted: Sequence[str], there: Collection[str], declared: Mapping[str, Table]
) -> Export:
    """With none `wanted`: the usual tables, and any others that are `there` from an earlier export."""
    schema = key(stored.schema, "")[0]
    versions = {at[1]: run for at, run in workspace.versions().items() if at[0] == schema}
    if not versions:
        raise stored.unknown()
    last = max(run[0] for run in versions.values())
    present = {at[1]: entry for at, entry in sorted(stored.entries.items()) if at[0] == schema and at[1][0] != "_"}
    usual = [each for each, entry in present.items() if each in there or (entry.is_ours and each not in _ON_REQUEST)]
    names = [key("", each)[1] for each in wanted] or usual
    users = {each for each, entry in present.items() if not entry.is_ours}
    queries = {each: sql("FROM $table", table=stored[each]) for each in present}
    if stored.has("rules"):
        queries["rules"] = _with_rule_key(workspace, queries["rules"])
        queries[RULE_ITEMS.name] = load("exporting/rule_items", rules=sql("($rules)", rules=queries["rules"]))
        versions[RULE_ITEMS.name] = versions["rules"]
        if "rules" in names:
            names.append(RULE_ITEMS.name)
    for each in (each for each in names if each not in queries):
        raise InputError(
            f"--tables: there is no table {each!r}.{suggestion(each, queries)} There are: {listed(queries)}."
        )
    tables = []
    for each in dict.fromkeys(names):
        is_ours = each not in users
        run_id = versions[each][0] if is_ours and each in versions else last
        with reading(workspace.engine, each, is_ours=is_ours):
            query = _flattened(workspace, queries[each], None if is_ours and each == RUNS.name else run_id)
        tables.append(Flat(each, query, is_ours))
    known = {**declared, RUNS.name: RUNS, RULE_ITEMS.name: RULE_ITEMS}
    stamp = hashlib.sha256(repr(sorted(versions.items())).encode()).hexdigest()[:16]
    return Export(stored.schema, tables, {each: known[each] for each in known.keys() - users}, not wanted, last, stamp)


@contextmanager
def reading(engine: DuckDB, table: str, *, is_ours: bool) -> Iterator[None]:
    """A failure to read a table or view of the user's own is theirs to mend."""
    blame = failures.blaming(f"{table} cannot be exported", "Mend it, or leave it out with --tables.")
    with nullcontext() if is_ours else blame, failures.explained(engine.scratch):
        yield


def _with_rule_key(workspace: Workspace, rules: Sql) -> Sql:
    """Rules that were mined before release 0.3.0 have no such column."""
    columns = workspace.engine.columns(rules)
    if "rule_key" in columns:
        return rules
    return sql("SELECT *, $key AS rule_key FROM ($rules)", key=rule_key(group_columns(columns)), rules=rules)


def _flattened(workspace: Workspace, query: Sql, run_id: int | None) -> Sql:
    picks = []
    for column, kind in workspace.engine.columns(query).items():
        value = name(column)
        if is_nested(kind):
            value = sql("array_to_string($x, ', ')", x=value) if kind.endswith("]") else cast(value, "VARCHAR")
        picks.append(aliased(value, f"by_{column}" if run_id and column.lower() == "run_id" else column))
    picks += [aliased(cast(run_id, "BIGINT"), "run_id")] if run_id else []
    return sql("SELECT $picks FROM (\n$query\n)", picks=picks, query=query)
