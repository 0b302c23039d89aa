"""A run's scratch database: the tables that it has finished, seen on top of those already stored."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline.engines import failures
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.options.common import catalog_name
from pipeline.progress import Progress
from pipeline.results import database, runs
from pipeline.results.database import BOOKS, FORMAT_VERSION, MARK, STORED, Entry, key
from pipeline.results.locks import Scratch
from pipeline.results.publish import publish
from pipeline.results.tables import SOURCE_COLUMN, TABLES
from pipeline.statements import Query, Sql, name, render, sql
from pipeline.text import listed

STAGED = "_staged"
HISTORY = key(BOOKS, "runs")


@dataclass(frozen=True)
class Catalog:
    """The tables that a user's SQL can name."""

    catalog: str
    schema: str
    entries: dict[tuple[str, str], Entry]
    search_path: str

    def has(self, table: str) -> bool:
        """Whether this analysis has a result table of that name."""
        entry = self.entries.get(key(self.schema, table))
        return bool(entry and entry.is_ours)

    def __getitem__(self, table: str) -> Sql:
        return name(self.catalog, self.schema, table)

    def require(self, table: str, command: str) -> Sql:
        if not self.has(table):
            others = sorted(entry.schema for entry in self.entries.values() if entry.is_ours and entry.table == table)
            hint = f", or choose an analysis with --name: {listed(others)}" if others else ""
            raise InputError(
                f"The analysis {self.schema!r} has no {table} table. Run `basketry {command}` first{hint}."
            )
        return self[table]


class Workspace:
    def __init__(self, db: Path | None, progress: Progress, *, writes: bool) -> None:
        self.db = db
        self.progress = progress
        # Beside the database there is room for its data, and a rename into place cannot cross disks.
        self._scratch = Scratch(db.parent if db and writes else Path(tempfile.gettempdir()))
        weakref.finalize(self, self._scratch.remove)
        self.engine = DuckDB(self._scratch.path, progress)
        self.engine.attach_memory(STAGED)
        self.staged: dict[tuple[str, str], Entry] = {}
        self._outdated: set[tuple[str, str]] = set()
        self._stored: dict[tuple[str, str], Entry] = {}
        self._last_stored_run = 0
        self._outputs: list[tuple[Scratch, Path]] = []

    def prepare(self, targets: Iterable[tuple[str, str]]) -> None:
        """Refuse, before any work, a database that could not take these tables."""
        if self.db and self.db.exists():
            with database.reading(self.engine, self.db, STORED):
                self._stored = self._check(STORED, targets)
                if HISTORY in self._stored:
                    self.stage(*HISTORY, sql("SELECT * FROM $runs", runs=name(STORED, *HISTORY)), is_shown=False)
                    self._last_stored_run = self._last_run()

    def stage(self, schema: str, table: str, query: Query, *, is_shown: bool = True) -> int:
        """Finish a result table, and count its rows."""
        self._add_schema(STAGED, schema)
        statement = sql("CREATE OR REPLACE TABLE $table AS\n$query", table=name(STAGED, schema, table), query=query)
        ((rows,),) = self.engine.rows(statement, is_shown=is_shown)
        self.staged[key(schema, table)] = Entry(schema, table, is_ours=True, view_sql=None)
        return int(rows)

    def stage_view(self, schema: str, view: str, query: Query) -> None:
        """Finish a result that is computed when read. The query names tables as a client of the file would."""
        statement = sql("CREATE VIEW $view AS\n$query", view=name(schema, view), query=query)
        self._add_schema(STAGED, schema)
        with self.engine.setting("search_path", _search_path([(STAGED, schema)])):
            self._drop(STAGED, self.staged.get(key(schema, view)))
            self.engine.execute(statement, is_shown=False)
        self.staged[key(schema, view)] = Entry(schema, view, is_ours=True, view_sql=statement)

    def staged_only(self, schema: str) -> Catalog:
        return Catalog(STAGED, schema, self.staged, _search_path([(STAGED, schema)]))

    def table(self, schema: str, table: str) -> Sql:
        """The name of a staged table."""
        return name(STAGED, schema, table)

    def outdate(self, schema: str, tables: Iterable[str], since: dict[tuple[str, str], Entry]) -> None:
        """Have publishing remove these results, apart from any that were staged again after `since` was taken."""
        for at in (key(schema, table) for table in tables):
            self._outdated.add(at)
            if at in since and self.staged.get(at) is since[at]:
                self._drop(STAGED, self.staged.pop(at))

    def record(self, run: runs.Run) -> None:
        if HISTORY in self.staged:
            row = runs.record(run, self._last_run() + 1)
            self._quietly(sql("INSERT INTO $runs BY NAME $row", runs=name(STAGED, *HISTORY), row=row))
        else:
            self.stage(*HISTORY, runs.record(run, 1), is_shown=False)
        for schema in (run.options.name, "main"):
            stored = self._stored.get(key(schema, "runs"))
            if not stored or stored.is_ours:
                self.stage_view(schema, "runs", sql("SELECT * FROM $runs", runs=name(*HISTORY)))

    def inherit(self, other: Workspace) -> None:
        """Start from a copy of another workspace's tables, which leaves that one as it is."""
        for entry in other.staged.values():
            if entry.view_sql:
                self.stage_view(entry.schema, entry.table, Sql(entry.view_sql.split(" AS\n", 1)[1]))
                continue
            rows = sql("SELECT * FROM $table", table=other.table(entry.schema, entry.table))
            with self.engine.borrowing(other.engine.relation(rows).to_arrow_reader()) as copy:
                self.stage(entry.schema, entry.table, copy, is_shown=False)

    def check_unchanged(self, earlier: Workspace, schema: str) -> None:
        """Refuse to build on an earlier workspace's analysis if a later run has replaced it in the database."""
        if HISTORY in self.staged and HISTORY in earlier.staged:
            query = "SELECT max(run_id) FROM $runs WHERE lower(name) = lower($schema) AND command = $command"
            for command, table in (("rules", "_rules"), ("cluster", "scaling")):
                last = sql(query, runs=name(STAGED, *HISTORY), schema=schema, command=command)
                if key(schema, table) in earlier.staged and self.engine.rows(last) != earlier.engine.rows(last):
                    raise InputError(
                        f"A later `{command}` has replaced this result in {self.db}. Give each its own name=."
                    )

    def output(self, target: str | os.PathLike[str]) -> Path:
        """Where to write a file that takes the target's place once the whole run has succeeded."""
        path = Path(target).expanduser().resolve()
        if path == self.db or path.is_dir() or not path.parent.is_dir():
            problem = (
                "the results database"
                if path == self.db
                else "a folder"
                if path.is_dir()
                else "in a folder that does not exist"
            )
            raise InputError(f"--output: {target} is {problem}. Name another file.")
        self._outputs.append((folder := Scratch(path.parent), path))
        weakref.finalize(self, folder.remove)
        return folder.path / f"draft{Path(target).suffix}"

    @contextmanager
    def reading(self, schema: str) -> Iterator[Catalog]:
        """The database as it would be if the staged tables were published now."""
        catalog = catalog_name(self.db) if self.db else "_results"
        holder = STORED if self.staged else catalog
        stored: dict[tuple[str, str], Entry] = {}
        with ExitStack() as stack:
            has_file = bool(self.db and self.db.exists())
            if self.db and has_file:
                stack.enter_context(database.reading(self.engine, self.db, holder))
                stored = self._check(holder, ())
            entries = {at: entry for at, entry in stored.items() if not (entry.is_ours and at in self._outdated)}
            entries |= self.staged
            if self.staged or not has_file:
                self.engine.attach_memory(catalog)
                stack.callback(self.engine.detach, catalog)
                self._overlay(catalog, entries)
            schemas = [schema, "main"] if any(at[0] == schema.lower() for at in entries) else ["main"]
            # The file comes last for the sake of the user's macros.
            path = [(catalog, each) for each in schemas] + ([(STORED, "main")] if has_file and self.staged else [])
            yield Catalog(catalog, schema, entries, _search_path(path))

    def publish(self) -> None:
        if self.db:
            with self.progress.step("publish") as step:
                publish(self.engine, self.db, self._write)
                step.detail = self.db.name

    def finish(self) -> None:
        """Put the output files in place, and free all but the staged tables."""
        while self._outputs:
            folder, path = self._outputs.pop(0)
            for draft in folder.path.glob("draft.*"):
                if path.exists():
                    shutil.copymode(path, draft)
                draft.replace(path)
            folder.remove()
        self.engine.clear()
        self._scratch.remove_unless_spilled()

    def close(self) -> None:
        with failures.tidying():
            self.engine.connection.close()
        for folder in (self._scratch, *(folder for folder, _ in self._outputs)):
            folder.remove()

    def _overlay(self, catalog: str, entries: dict[tuple[str, str], Entry]) -> None:
        for schema in {entry.schema for entry in entries.values()}:
            self._add_schema(catalog, schema)
        for at, entry in entries.items():
            view = name(catalog, entry.schema, entry.table)
            table = name(STAGED if at in self.staged else STORED, entry.schema, entry.table)
            with failures.tidying():  # A user's broken view is no concern of this run.
                self._quietly(sql("CREATE VIEW $view AS SELECT * FROM $table", view=view, table=table))
        # A user's view over result tables must show this run's rows, not the stored ones.
        for entry in entries.values():
            if entry.view_sql and not entry.is_ours:
                path = _search_path([(catalog, entry.schema), (catalog, "main"), (STORED, "main")])
                with failures.tidying(), self.engine.setting("search_path", path):
                    self._quietly(Sql(entry.view_sql.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1)))

    def _write(self, catalog: str) -> None:
        found = self._check(catalog, self.staged)
        for at in self._outdated | self.staged.keys() - {HISTORY}:
            if at in found and found[at].is_ours:
                self._drop(catalog, found[at])
        self._add_schema(catalog, BOOKS)
        marker = "CREATE OR REPLACE TABLE $format AS SELECT $version AS version"
        self._quietly(sql(marker, format=name(catalog, BOOKS, "format"), version=FORMAT_VERSION))
        for at, entry in sorted(self.staged.items(), key=lambda item: bool(item[1].view_sql)):
            target, rows = name(catalog, entry.schema, entry.table), self.table(entry.schema, entry.table)
            self._add_schema(catalog, entry.schema)
            if entry.view_sql:
                with self.engine.setting("search_path", _search_path([(catalog, entry.schema)])):
                    self._quietly(entry.view_sql)
            elif at == HISTORY and at in found:
                statement = "INSERT INTO $target BY NAME SELECT * FROM $rows WHERE run_id > $last"
                self._quietly(sql(statement, target=target, rows=rows, last=self._last_stored_run))
            else:
                self._quietly(sql("CREATE TABLE $target AS SELECT * FROM $rows", target=target, rows=rows))
            self._comment(catalog, entry)

    def _comment(self, catalog: str, entry: Entry) -> None:
        at, table = (catalog, entry.schema, entry.table), TABLES[entry.table]
        statements = [sql("COMMENT ON $kind $at IS $text", kind=_kind(entry), at=name(*at), text=table.comment + MARK)]
        rows = sql("SELECT * FROM $table", table=self.table(entry.schema, entry.table))
        for column in self.engine.columns(rows) if table.columns else ():
            text = table.columns.get(column, SOURCE_COLUMN)
            statements.append(sql("COMMENT ON COLUMN $at IS $text", at=name(*at, column), text=text))
        self._quietly(Sql(";".join(statements)))

    def _check(self, catalog: str, targets: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Entry]:
        assert self.db
        found = database.entries(self.engine, catalog)
        database.check_format(self.engine, catalog, self.db, found)
        database.check_replaceable(self.db, found, targets)
        return found

    def _last_run(self) -> int:
        query = sql("SELECT coalesce(max(run_id), 0) FROM $runs", runs=name(STAGED, *HISTORY))
        return int(self.engine.rows(query, is_shown=False)[0][0])

    def _add_schema(self, catalog: str, schema: str) -> None:
        if schema != "main":
            self._quietly(sql("CREATE SCHEMA IF NOT EXISTS $schema", schema=name(catalog, schema)))

    def _drop(self, catalog: str, entry: Entry | None) -> None:
        if entry:
            self._quietly(sql("DROP $kind $at", kind=_kind(entry), at=name(catalog, entry.schema, entry.table)))

    def _quietly(self, statement: Query) -> None:
        self.engine.execute(render(statement), is_shown=False)


def _kind(entry: Entry) -> Sql:
    return sql("VIEW") if entry.view_sql else sql("TABLE")


def _search_path(schemas: Iterable[tuple[str, str]]) -> str:
    return ",".join(name(catalog, schema) for catalog, schema in dict.fromkeys(schemas))
