"""A run's scratch database, where finished tables wait until all of them can be published."""

from __future__ import annotations

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from duckdb import DuckDBPyRelation

from pipeline.engines import failures
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.options.common import catalog_name
from pipeline.progress import Progress
from pipeline.results import database, history, versions, writing
from pipeline.results.catalog import REPLACED, Catalog, overlay, search_path
from pipeline.results.database import HISTORY, METADATA_SCHEMA, STAGED, STORED, Entries, Entry, TableKey, key_of
from pipeline.results.locks import ScratchFolder
from pipeline.results.outputs import Outputs
from pipeline.results.publish import publish
from pipeline.results.runs import LastRun, Run
from pipeline.results.schema import RUNS, Table
from pipeline.results.versions import TablesByCommand, Versions
from pipeline.statements import Sql, aliased, headed, load, name, sql

_RUNS = name(STAGED, *HISTORY)
_STALE = "The table {} was built on an earlier run's results."
# Takes a query's rows, the format that was asked for, and a scratch folder.
RowPrinter = Callable[[DuckDBPyRelation, str, Path], None]


def discard_rows(rows: DuckDBPyRelation, format: str, scratch: Path) -> None:
    """Run a query whose rows nobody will see, so that any error in it is still raised."""
    rows.materialize()


class Workspace:
    """The engine that a run works in, and the tables and files that it has staged for publishing."""

    def __init__(
        self,
        db: Path | None,
        progress: Progress,
        tables_by_command: TablesByCommand,
        *,
        writes: bool,
        print_rows: RowPrinter = discard_rows,
    ) -> None:
        self.db = db
        self.progress = progress
        self.print_rows = print_rows
        self._tables_by_command = tables_by_command
        self._must_publish = writes
        # Beside the database there is room for its data, and a rename into place cannot cross disks.
        self._scratch = ScratchFolder(db.parent if db and writes else Path(tempfile.gettempdir()))
        self.outputs = Outputs(db)
        weakref.finalize(self, self._scratch.remove)
        weakref.finalize(self, self.outputs.discard)
        self.engine = DuckDB(self._scratch.path, progress)
        self.engine.attach_memory(STAGED)
        self.staged: Entries = {}
        # The stored tables that publishing will drop.
        self._stale: set[TableKey] = set()
        # What the file held when the run began.
        self._stored: Entries = {}
        self._open_catalog: Catalog | None = None
        self.pinned_versions: Versions | None = None
        # Whoever uses the engine from Python holds this, as a result may be shared between threads.
        self.lock = threading.RLock()

    @property
    def has_tables(self) -> bool:
        return bool(self.staged or (self.db and self.db.exists()))

    def missing_database(self) -> InputError:
        return InputError(f"There is no database {self.db}. Run `basketry rules` first, or name one with --db.")

    def prepare(self, targets: Iterable[TableKey]) -> None:
        """Refuse, before any work, a database that could not take these tables. Stage a copy of its history."""
        if self.db and self.db.exists():
            with database.reading(self.engine, self.db, STORED):
                self._stored = database.checked_entries(self.engine, STORED, self.db, targets)
                if HISTORY in self._stored:
                    self.stage(METADATA_SCHEMA, RUNS, sql("FROM $runs", runs=name(STORED, *HISTORY)), is_shown=False)

    def stage(self, schema: str, table: Table, query: Sql, *, is_shown: bool = True) -> int:
        """Stage a result table, with the types that it declares, and return its number of rows."""
        types = self.engine.columns(query) if table.columns else {}
        casts = [
            aliased(sql("CAST($x AS $kind)", x=name(each), kind=Sql(column.kind)), each)
            for each, column in table.columns.items()
            if types.get(each, column.kind) != column.kind
        ]
        if casts:
            query = sql("SELECT * REPLACE ($casts) FROM (\n$query\n)", casts=casts, query=query)
        database.add_schema(self.engine, STAGED, schema)
        statement = headed(sql("CREATE OR REPLACE TABLE $table AS", table=name(STAGED, schema, table.name)), query)
        ((rows,),) = self.engine.rows(statement, is_shown=is_shown)
        self.staged[key_of(schema, table.name)] = Entry(schema, table.name, is_ours=True, declared=table)
        return int(rows)

    def stage_all(self, schema: str, tables: Mapping[Table, Sql]) -> None:
        for table, query in tables.items():
            self.stage(schema, table, query)

    def stage_patch(self, schema: str, table: Table, added: Sql, delete_where: Sql) -> None:
        """Stage a change to a large table: delete the rows that meet the condition, and add the query's."""
        table_key, staged = key_of(schema, table.name), name(STAGED, schema, table.name)
        if not (earlier := self.staged.get(table_key)):
            self.stage(schema, table, added)
            self.staged[table_key] = replace(self.staged[table_key], delete_where=sql("($x)", x=delete_where))
            return
        self.engine.execute(sql("DELETE FROM $staged WHERE $condition", staged=staged, condition=delete_where))
        self.engine.execute(headed(sql("INSERT INTO $staged", staged=staged), added))
        # A table that was staged whole stays whole. Either way it gets a new entry, which `mark_stale` goes by.
        either = sql("($a OR $b)", a=earlier.delete_where, b=delete_where) if earlier.delete_where else None
        self.staged[table_key] = replace(earlier, delete_where=either)

    def stage_view(
        self, schema: str, view: Table, query: Sql, *, is_shown: bool = True, is_over_a_patch: bool = False
    ) -> None:
        """Stage a result that is computed when read. The query names tables as a client of the file would."""
        statement = headed(sql("CREATE OR REPLACE VIEW $view AS", view=name(schema, view.name)), query)
        if is_shown:
            self.progress.statement(statement)
        self._stage_view(
            Entry(schema, view.name, is_ours=True, view_sql=statement, declared=view, is_over_a_patch=is_over_a_patch)
        )

    def mark_stale(self, schema: str, tables: Iterable[str], since: Entries) -> None:
        """Have publishing remove these results, apart from any that were staged again after `since` was taken."""
        for table_key in (key_of(schema, table) for table in tables):
            self._stale.add(table_key)
            if table_key in since and self.staged.get(table_key) is since[table_key]:
                database.drop(self.engine, STAGED, self.staged.pop(table_key))

    def unstage(self, since: Entries) -> None:
        """Forget the work of a failed command: its working tables, and what it staged after `since` was taken."""
        self.engine.clear()
        for table_key in [each for each, entry in self.staged.items() if since.get(each) is not entry]:
            database.drop(self.engine, STAGED, self.staged.pop(table_key))

    def next_run_id(self) -> int:
        query = sql("SELECT coalesce(max(run_id), 0) + 1 FROM $runs", runs=_RUNS)
        return int(self.engine.rows(query, is_shown=False)[0][0]) if HISTORY in self.staged else 1

    def stage_run(self, run: Run) -> None:
        """Add the run to the staged history, and stage the view `runs` wherever the user has no table of that name."""
        row = history.row(run, self.next_run_id())
        if HISTORY in self.staged:
            # By name, since an earlier release's history has fewer columns.
            row = sql("FROM $runs UNION ALL BY NAME ($row)", runs=_RUNS, row=row)
        self.stage(METADATA_SCHEMA, RUNS, row, is_shown=False)
        for schema in (run.options.name, "main"):
            stored = self._stored.get(key_of(schema, "runs"))
            if not stored or stored.is_ours:
                self.stage_view(schema, RUNS, sql("SELECT * FROM $runs", runs=name(*HISTORY)), is_shown=False)

    def output(self, target: str | os.PathLike[str]) -> Path:
        """Return where to write a file that takes the target's place once the whole run has succeeded."""
        return self.outputs.draft(target)

    def last_run(self, analysis: str, command: str) -> LastRun | None:
        """Look up this command's last run for this analysis, in the staged history."""
        query = load("results/last_run", runs=_RUNS, name=analysis, command=command)
        rows = self.engine.rows(query, is_shown=False) if HISTORY in self.staged else []
        return LastRun(*rows[0]) if rows else None

    def inherit(self, earlier: Workspace) -> None:
        """Start from a copy of another workspace's tables, which leaves that one as it is."""
        for entry in sorted(earlier.staged.values(), key=lambda entry: bool(entry.view_sql)):
            if entry.view_sql:
                self._stage_view(entry)
                continue
            rows = earlier.engine.relation(sql("FROM $table", table=name(STAGED, entry.schema, entry.table)))
            with self.engine.borrowing(rows.to_arrow_reader()) as copy:
                assert entry.declared
                self.stage(entry.schema, entry.declared, copy, is_shown=False)

    def versions(self) -> Versions:
        """Tell which run wrote each table, as of this workspace's own last run."""
        if HISTORY in self.staged:
            return self._versions_in(STAGED)
        with self.reading("main") as stored:
            return self._versions_in(stored.catalog) if HISTORY in stored.entries else {}

    def pin_versions(self) -> None:
        """From now on, hide the stored tables that later runs replace."""
        if self.pinned_versions is None:
            self.pinned_versions = self.versions()

    def staged_only(self, schema: str) -> Catalog:
        return Catalog(STAGED, schema, self.staged, search_path([(STAGED, schema)]))

    @contextmanager
    def reading(self, schema: str) -> Iterator[Catalog]:
        """Open the database as it would be if the staged tables were published now, under the name that clients use.

        A nested call gives the catalog that is open already.
        """
        with self.lock, nullcontext(self._open_catalog) if self._open_catalog else self._open(schema) as catalog:
            outer, self._open_catalog = self._open_catalog, catalog
            try:
                yield catalog
            finally:
                self._open_catalog = outer

    @contextmanager
    def _open(self, schema: str) -> Iterator[Catalog]:
        """Attach the file, and if any of its tables must be replaced or hidden, a catalog of views over it."""
        catalog = catalog_name(self.db) if self.db else "_results"
        folded = database.fold_case(schema)
        file = self.db if self.db and self.db.exists() else None
        is_overlaid = bool(self.staged or self.pinned_versions or not file)
        with ExitStack() as stack:
            stored: Entries = {}
            replaced: set[TableKey] = set()
            if file:
                alias = STORED if is_overlaid else catalog
                stack.enter_context(database.reading(self.engine, file, alias))
                stored = database.checked_entries(self.engine, alias, file)
                if self.pinned_versions and HISTORY in stored:
                    pinned, current = self.pinned_versions, self._versions_in(alias)
                    unstaged = {each for each in stored if each[0] == folded} - self.staged.keys()
                    comparable = unstaged & pinned.keys() & current.keys()
                    replaced = {each for each in comparable if pinned[each] != current[each]}
            entries = {each: entry for each, entry in stored.items() if not (entry.is_ours and each in self._stale)}
            entries |= self.staged
            if is_overlaid:
                self.engine.attach_memory(catalog)
                stack.callback(self.engine.detach, catalog)
                hidden = dict.fromkeys(stored.keys() - entries.keys(), _STALE) | dict.fromkeys(replaced, REPLACED)
                overlay(self.engine, catalog, stored | entries, self.staged, hidden)
            path = [(catalog, schema)] if any(each == folded for each, _ in entries) else []
            path.append((catalog, "main"))
            if file and is_overlaid:
                path.append((STORED, "main"))  # The user's macros are only in the file.
            replaced_names = {table for _, table in replaced}
            yield Catalog(catalog, schema, entries, search_path(path), replaced_names, self._tables_by_command)

    def publish(self) -> None:
        """Put the staged tables in the database, once, and then the output files in place."""
        if self.db and self._must_publish and self.staged.keys() - {HISTORY}:
            self._must_publish = False
            with self.progress.step("publish") as step:
                publish(self.engine, self.db, partial(writing.write, self.engine, self.db, self.staged, self._stale))
                step.detail = self.db.name
            for table_key, entry in list(self.staged.items()):
                if entry.delete_where or entry.is_over_a_patch:  # Only the file has these whole.
                    database.drop(self.engine, STAGED, self.staged.pop(table_key))
                    self._stale.discard(table_key)
        self.outputs.place()

    def finish(self) -> None:
        """Free all but the staged tables."""
        self.engine.clear()
        self._scratch.remove_unless_spilled()

    def close(self) -> None:
        """Free everything, the staged tables too."""
        with failures.ignore_errors():
            self.engine.connection.close()
        self.outputs.discard()
        self._scratch.remove()

    def _versions_in(self, catalog: str) -> Versions:
        return versions.of_tables(self.engine, name(catalog, *HISTORY), self._tables_by_command)

    def _stage_view(self, entry: Entry) -> None:
        database.add_schema(self.engine, STAGED, entry.schema)
        with self.engine.setting("search_path", search_path([(STAGED, entry.schema)])):
            self.engine.quietly(Sql(entry.view_sql))
        self.staged[key_of(entry.schema, entry.table)] = entry
