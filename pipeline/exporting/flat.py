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
from pipeline.results.database import fold_case
from pipeline.results.schema import RUNS, Column, Table
from pipeline.results.versions import Version
from pipeline.results.workspace import Workspace
from pipeline.statements import Sql, aliased, cast, name, sql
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
SEQUENCE_ITEMS = Table(
    "sequence_items",
    "One row per sequence, step and item in it.",
    ("sequence_id", "step", "item"),
    {
        "sequence_id": Column("BIGINT", "The sequence, in sequences."),
        "step": Column("BIGINT", "The step's number, from 1."),
        "item": Column("VARCHAR", "The item."),
    },
)
# These are exported only if they are named, since they repeat the source and are as large.
_ON_REQUEST = ("sales_lines", "transactions", "points")
_RULE_ITEMS_QUERY = """
    SELECT rule_key, 'antecedent' AS side, unnest(antecedent) AS item FROM ($table)
    UNION ALL
    SELECT rule_key, 'consequent' AS side, unnest(consequent) AS item FROM ($table)"""
_SEQUENCE_ITEMS_QUERY = """
    SELECT sequence_id, step, unnest(items) AS item
    FROM (SELECT sequence_id, generate_subscripts(steps, 1) AS step, unnest(steps) AS items FROM ($table))"""
# For each table with lists of items: the table that an export adds to spell them out, and its query.
_ITEM_TABLES = {"rules": (RULE_ITEMS, _RULE_ITEMS_QUERY), "sequences": (SEQUENCE_ITEMS, _SEQUENCE_ITEMS_QUERY)}


@dataclass(frozen=True)
class FlatTable:
    name: str
    query: Sql
    # False for a table or view of the user's own.
    is_ours: bool


@dataclass(frozen=True)
class ExportPlan:
    """The tables that one export writes, and the state of the analysis that they come from."""

    analysis: str
    tables: Sequence[FlatTable]
    # What basketry's own tables and their columns mean, by name.
    declared: Mapping[str, Table]
    # False if the tables were chosen with --tables.
    is_whole: bool
    # The analysis's last run, and text that differs whenever a run has changed its tables.
    run_id: int
    stamp: str


def plan_export(
    workspace: Workspace,
    catalog: Catalog,
    requested: Sequence[str],
    exported_before: Collection[str],
    declared: Mapping[str, Table],
) -> ExportPlan:
    """Plan to export the requested tables or, with none, the usual ones and any that were exported before."""
    analysis = fold_case(catalog.schema)
    versions = {table: version for (schema, table), version in workspace.versions().items() if schema == analysis}
    if not versions:
        raise catalog.unknown_analysis()
    last_run_id = max(version.run_id for version in versions.values())
    entries = {table: entry for table, entry in sorted(catalog.schema_entries.items()) if not table.startswith("_")}
    names = list(map(fold_case, requested)) or [
        table
        for table, entry in entries.items()
        if table in exported_before or (entry.is_ours and table not in _ON_REQUEST)
    ]
    users_tables = {table for table, entry in entries.items() if not entry.is_ours}
    queries = {table: sql("FROM $table", table=catalog[table]) for table in entries}
    if catalog.has("rules"):
        queries["rules"] = _with_rule_key(workspace, queries["rules"])
    for parent, (spelt_out, template) in _ITEM_TABLES.items():
        if catalog.has(parent):
            queries[spelt_out.name] = sql(template, table=queries[parent])
            versions[spelt_out.name] = versions[parent]
            names += [spelt_out.name] if parent in names else []
    if unknown := [table for table in names if table not in queries]:
        hint = f"{suggestion(unknown[0], queries)} There are: {listed(queries)}."
        raise InputError(f"--tables: there is no table {unknown[0]!r}.{hint}")
    tables = []
    for table in dict.fromkeys(names):
        is_ours = table not in users_tables
        run_id = versions[table].run_id if is_ours and table in versions else last_run_id
        with read_errors(workspace.engine, table, is_ours=is_ours):
            query = _flatten(workspace, queries[table], None if is_ours and table == RUNS.name else run_id)
        tables.append(FlatTable(table, query, is_ours))
    declared = {**declared, RUNS.name: RUNS} | {table.name: table for table, _ in _ITEM_TABLES.values()}
    ours = {table: declared[table] for table in declared.keys() - users_tables}
    return ExportPlan(catalog.schema, tables, ours, not requested, last_run_id, _stamp(versions))


@contextmanager
def read_errors(engine: DuckDB, table: str, *, is_ours: bool) -> Iterator[None]:
    """Translate a failure to read a table. If the table or view is the user's own, tell them to mend it."""
    blame = failures.blame_input(f"{table} cannot be exported", "Mend it, or leave it out with --tables.")
    with nullcontext() if is_ours else blame, failures.duckdb_errors(engine.scratch):
        yield


def _stamp(versions: Mapping[str, Version]) -> str:
    """Hash the versions of the tables. Earlier exports hold this hash, so the hashed text must keep its form."""
    pairs = sorted((table, tuple(version)) for table, version in versions.items())
    return hashlib.sha256(repr(pairs).encode()).hexdigest()[:16]


def _with_rule_key(workspace: Workspace, rules: Sql) -> Sql:
    """Add the column rule_key if the rules lack it, as those mined before release 0.3.0 do."""
    columns = workspace.engine.columns(rules)
    if "rule_key" in columns:
        return rules
    return sql("SELECT *, $key AS rule_key FROM ($rules)", key=rule_key(group_columns(columns)), rules=rules)


def _flatten(workspace: Workspace, query: Sql, run_id: int | None) -> Sql:
    """Turn lists and other nested values into text, and add `run_id` as a column unless it is None."""
    selection = []
    for column, kind in workspace.engine.columns(query).items():
        value = name(column)
        if kind == "VARCHAR[][]":
            value = sql("array_to_string([array_to_string(step, ', ') FOR step IN $x], '; ')", x=value)
        elif is_nested(kind):
            value = sql("array_to_string($x, ', ')", x=value) if kind.endswith("]") else cast(value, "VARCHAR")
        selection.append(aliased(value, f"by_{column}" if run_id and column.lower() == "run_id" else column))
    if run_id:
        selection.append(aliased(cast(run_id, "BIGINT"), "run_id"))
    return sql("SELECT $selection FROM (\n$query\n)", selection=selection, query=query)
