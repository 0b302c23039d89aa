"""The statements that put staged tables into a results file, inside the transaction that `publish` opens."""

from collections.abc import Set
from pathlib import Path

from pipeline.engines.duck import DuckDB
from pipeline.results import database
from pipeline.results.catalog import search_path
from pipeline.results.database import HISTORY, MARK, METADATA_SCHEMA, STAGED, STORED, Entries, Entry, TableKey
from pipeline.results.schema import RUNS, SOURCE_COLUMN
from pipeline.statements import Sql, joined, name, sql


def write(engine: DuckDB, db: Path, staged: Entries, stale: Set[TableKey]) -> None:
    """Drop the stale tables, and copy the staged ones into the attached file, with their comments."""
    stored = database.checked_entries(engine, STORED, db, staged)
    patches = {table_key for table_key, entry in staged.items() if entry.delete_where}
    for table_key in (stale | (staged.keys() - {HISTORY})) - patches:
        if table_key in stored and stored[table_key].is_ours:
            database.drop(engine, STORED, stored[table_key])
    database.add_schema(engine, STORED, METADATA_SCHEMA)
    marker = "CREATE OR REPLACE TABLE $format AS SELECT $version AS version"
    engine.quietly(sql(marker, format=name(STORED, METADATA_SCHEMA, "format"), version=database.FORMAT_VERSION))
    # Views go last, as they need their tables.
    for table_key, entry in sorted(staged.items(), key=lambda item: bool(item[1].view_sql)):
        target, rows = (name(catalog, entry.schema, entry.table) for catalog in (STORED, STAGED))
        database.add_schema(engine, STORED, entry.schema)
        if entry.view_sql:
            with engine.setting("search_path", search_path([(STORED, entry.schema)])):
                engine.quietly(entry.view_sql)
        elif entry.delete_where:
            engine.quietly(sql("DELETE FROM $target WHERE $condition", target=target, condition=entry.delete_where))
            engine.quietly(sql("INSERT INTO $target FROM $rows", target=target, rows=rows))
        elif table_key == HISTORY and table_key in stored:
            _widen_history(engine, stored, staged)
            statement = "INSERT INTO $target BY NAME FROM $rows WHERE run_id NOT IN (SELECT run_id FROM $target)"
            engine.quietly(sql(statement, target=target, rows=rows))
        else:
            engine.quietly(sql("CREATE TABLE $target AS FROM $rows", target=target, rows=rows))
        _comment(engine, entry, STAGED)


def _widen_history(engine: DuckDB, stored: Entries, staged: Entries) -> None:
    """Add the columns that an earlier release's history lacks, and make its views again so that they show them."""
    old, new = (engine.columns(sql("FROM $runs", runs=name(catalog, *HISTORY))) for catalog in (STORED, STAGED))
    added = [column for column in new if column not in old]
    for column in added:
        statement = "ALTER TABLE $runs ADD COLUMN $column $kind"
        engine.quietly(sql(statement, runs=name(STORED, *HISTORY), column=name(column), kind=Sql(new[column])))
    for table_key, entry in stored.items():
        if added and entry.is_ours and entry.view_sql and entry.table == RUNS.name and table_key not in staged:
            with engine.setting("search_path", search_path([(STORED, entry.schema)])):
                statement = "CREATE OR REPLACE VIEW $view AS SELECT * FROM $runs"
                engine.quietly(sql(statement, view=name(entry.schema, "runs"), runs=name(*HISTORY)))
            _comment(engine, entry, STORED)


def _comment(engine: DuckDB, entry: Entry, catalog: str) -> None:
    """Write the comments of a stored table and its columns. The list of columns is read from its copy in `catalog`."""
    path, table = (entry.schema, entry.table), entry.declared or RUNS
    statements = [
        sql("COMMENT ON $kind $table IS $text", kind=entry.kind, table=name(STORED, *path), text=table.comment + MARK)
    ]
    for column in engine.columns(sql("FROM $table", table=name(catalog, *path))) if table.columns else ():
        text = table.columns[column].meaning if column in table.columns else SOURCE_COLUMN
        statements.append(sql("COMMENT ON COLUMN $column IS $text", column=name(STORED, *path, column), text=text))
    engine.quietly(joined(";", statements))
