"""The statements that put staged tables into a results file, inside the transaction that `publish` opens."""

from collections.abc import Set
from pathlib import Path

from pipeline.engines.duck import DuckDB
from pipeline.results import database
from pipeline.results.catalog import search_path
from pipeline.results.database import BOOKS, FORMAT_VERSION, HISTORY, MARK, STAGED, STORED, Entries, Entry
from pipeline.results.schema import RUNS, SOURCE_COLUMN
from pipeline.statements import Sql, joined, name, sql


def write(engine: DuckDB, db: Path, staged: Entries, outdated: Set[tuple[str, str]]) -> None:
    found = database.checked_entries(engine, STORED, db, staged)
    for at in outdated | staged.keys() - {HISTORY}:
        if at in found and found[at].is_ours and not (at in staged and staged[at].gone):
            database.drop(engine, STORED, found[at])
    database.add_schema(engine, STORED, BOOKS)
    marker = "CREATE OR REPLACE TABLE $format AS SELECT $version AS version"
    engine.quietly(sql(marker, format=name(STORED, BOOKS, "format"), version=FORMAT_VERSION))
    # Views go last, as they need their tables.
    for at, entry in sorted(staged.items(), key=lambda item: bool(item[1].view_sql)):
        target, rows = (name(catalog, entry.schema, entry.table) for catalog in (STORED, STAGED))
        database.add_schema(engine, STORED, entry.schema)
        if entry.view_sql:
            with engine.setting("search_path", search_path([(STORED, entry.schema)])):
                engine.quietly(entry.view_sql)
        elif entry.gone:
            engine.quietly(sql("DELETE FROM $target WHERE $gone", target=target, gone=entry.gone))
            engine.quietly(sql("INSERT INTO $target FROM $rows", target=target, rows=rows))
        elif at == HISTORY and at in found:
            _widen_history(engine, found, staged)
            statement = "INSERT INTO $target BY NAME FROM $rows WHERE run_id NOT IN (SELECT run_id FROM $target)"
            engine.quietly(sql(statement, target=target, rows=rows))
        else:
            engine.quietly(sql("CREATE TABLE $target AS FROM $rows", target=target, rows=rows))
        _comment(engine, entry, STAGED)


def _widen_history(engine: DuckDB, found: Entries, staged: Entries) -> None:
    """Give the history of an earlier release the columns that it lacks. A view keeps those that it was made with."""
    stored, wanted = (engine.columns(sql("FROM $runs", runs=name(catalog, *HISTORY))) for catalog in (STORED, STAGED))
    for column in (added := [each for each in wanted if each not in stored]):
        statement = "ALTER TABLE $runs ADD COLUMN $column $kind"
        engine.quietly(sql(statement, runs=name(STORED, *HISTORY), column=name(column), kind=Sql(wanted[column])))
    for at, entry in found.items():
        if added and entry.is_ours and entry.view_sql and entry.table == RUNS.name and at not in staged:
            with engine.setting("search_path", search_path([(STORED, entry.schema)])):
                statement = "CREATE OR REPLACE VIEW $view AS SELECT * FROM $runs"
                engine.quietly(sql(statement, view=name(entry.schema, "runs"), runs=name(*HISTORY)))
            _comment(engine, entry, STORED)


def _comment(engine: DuckDB, entry: Entry, catalog: str) -> None:
    """`catalog` is where to look for its columns."""
    at, table = (entry.schema, entry.table), entry.declared or RUNS
    statements = [
        sql("COMMENT ON $kind $at IS $text", kind=entry.kind, at=name(STORED, *at), text=table.comment + MARK)
    ]
    for column in engine.columns(sql("FROM $table", table=name(catalog, *at))) if table.columns else ():
        text = table.columns[column].meaning if column in table.columns else SOURCE_COLUMN
        statements.append(sql("COMMENT ON COLUMN $at IS $text", at=name(STORED, *at, column), text=text))
    engine.quietly(joined(";", statements))
