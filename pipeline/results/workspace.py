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
from pipeline.options.common import catalog_name
from pipeline.progress import Progress
from pipeline.results import database, runs, versions, writing
from pipeline.results.catalog import REPLACED, Catalog, overlay, search_path
from pipeline.results.database import BOOKS, HISTORY, STAGED, STORED, Entries, Entry, key
from pipeline.results.locks import Scratch
from pipeline.results.outputs import Outputs
from pipeline.results.publish import publish
from pipeline.results.schema import RUNS, Table
from pipeline.results.versions import Touches, Versions
from pipeline.statements import Sql, aliased, headed, load, name, sql

_RUNS = name(STAGED, *HISTORY)


class Workspace:
    def __init__(self, db: Path | None, progress: Progress, touches: Touches, *, writes: bool) -> None:
        self._touches = touches
        self._is_to_publish = writes
        self.db = db
        self.progress = progress
        # Beside the database there is room for its data, and a rename into place cannot cross disks.
        self._scratch = Scratch(db.parent if db and writes else Path(tempfile.gettempdir()))
        self._outputs = Outputs(db)
        weakref.finalize(self, self._scratch.remove)
        weakref.finalize(self, self._outputs.discard)
        self.engine = DuckDB(self._scratch.path, progress)
        self.engine.attach_memory(STAGED)
        self.staged: Entries = {}
        self._outdated: set[tuple[str, str]] = set()
        self._stored: Entries = {}
        self._visible: Catalog | None = None
        self.settled: Versions | None = None
        # Whoever uses the engine from Python holds this, as a result may be shared between threads.
        self.lock = threading.RLock()
        # Takes the rows of a query, and the format that was asked for.
        self.deliver: Callable[[DuckDBPyRelation, str], object] = lambda rows, _: rows.materialize()
        self.delivers_exports = False

    @property
    def has_tables(self) -> bool:
        return bool(self.staged or (self.db and self.db.exists()))

    def prepare(self, targets: Iterable[tuple[str, str]]) -> None:
        """Refuse, before any work, a database that could not take these tables."""
        if self.db and self.db.exists():
            with database.reading(self.engine, self.db, STORED):
                self._stored = database.checked_entries(self.engine, STORED, self.db, targets)
                if HISTORY in self._stored:
                    self.stage(BOOKS, RUNS, sql("FROM $runs", runs=name(STORED, *HISTORY)), is_shown=False)

    def stage(self, schema: str, table: Table, query: Sql, *, is_shown: bool = True) -> int:
        """Finish a result table, with the types that it declares, and count its rows."""
        given = self.engine.columns(query) if table.columns else {}
        casts = [
            aliased(sql("CAST($x AS $kind)", x=name(each), kind=Sql(column.kind)), each)
            for each, column in table.columns.items()
            if given.get(each, column.kind) != column.kind
        ]
        if casts:
            query = sql("SELECT * REPLACE ($casts) FROM (\n$query\n)", casts=casts, query=query)
        database.add_schema(self.engine, STAGED, schema)
        statement = headed(sql("CREATE OR REPLACE TABLE $table AS", table=name(STAGED, schema, table.name)), query)
        ((rows,),) = self.engine.rows(statement, is_shown=is_shown)
        self.staged[key(schema, table.name)] = Entry(schema, table.name, True, None, table)
        return int(rows)

    def stage_all(self, schema: str, tables: Mapping[Table, Sql]) -> None:
        for table, query in tables.items():
            self.stage(schema, table, query)

    def stage_patch(self, schema: str, table: Table, added: Sql, gone: Sql) -> None:
        """Change a large table in place: remove the rows that meet the condition, and add the query's."""
        at, staged = key(schema, table.name), name(STAGED, schema, table.name)
        if not (earlier := self.staged.get(at)):
            self.stage(schema, table, added)
            self.staged[at] = replace(self.staged[at], gone=sql("($gone)", gone=gone))
            return
        self.engine.execute(sql("DELETE FROM $staged WHERE $gone", staged=staged, gone=gone))
        self.engine.execute(headed(sql("INSERT INTO $staged", staged=staged), added))
        self.staged[at] = replace(earlier, gone=earlier.gone and sql("($a OR $b)", a=earlier.gone, b=gone))

    def stage_view(
        self, schema: str, view: Table, query: Sql, *, is_shown: bool = True, is_over_a_patch: bool = False
    ) -> None:
        """Finish a result that is computed when read. The query names tables as a client of the file would."""
        statement = headed(sql("CREATE OR REPLACE VIEW $view AS", view=name(schema, view.name)), query)
        if is_shown:
            self.progress.statement(statement)
        self._stage_view(Entry(schema, view.name, True, statement, view, is_over_a_patch=is_over_a_patch))

    def outdate(self, schema: str, tables: Iterable[str], since: Entries) -> None:
        """Have publishing remove these results, apart from any that were staged again after `since` was taken."""
        for at in (key(schema, table) for table in tables):
            self._outdated.add(at)
            if at in since and self.staged.get(at) is since[at]:
                database.drop(self.engine, STAGED, self.staged.pop(at))

    def next_run_id(self) -> int:
        """The number that the run at work will have."""
        query = sql("SELECT coalesce(max(run_id), 0) + 1 FROM $runs", runs=_RUNS)
        return int(self.engine.rows(query, is_shown=False)[0][0]) if HISTORY in self.staged else 1

    def record(self, run: runs.Run) -> None:
        row = runs.record(run, self.next_run_id())
        if HISTORY in self.staged:
            # By name, since an earlier release's history has fewer columns.
            row = sql("FROM $runs UNION ALL BY NAME ($row)", runs=_RUNS, row=row)
        self.stage(BOOKS, RUNS, row, is_shown=False)
        for schema in (run.options.name, "main"):
            stored = self._stored.get(key(schema, "runs"))
            if not stored or stored.is_ours:
                self.stage_view(schema, RUNS, sql("SELECT * FROM $runs", runs=name(*HISTORY)), is_shown=False)

    def output(self, target: str | os.PathLike[str]) -> Path:
        """Where to write a file that takes the target's place once the whole run has succeeded."""
        return self._outputs.draft(target)

    @property
    def drafts(self) -> dict[Path, Path]:
        return self._outputs.drafts

    def last_run(self, analysis: str, command: str) -> runs.LastRun | None:
        query = load("results/last_run", runs=_RUNS, name=analysis, command=command)
        found = self.engine.rows(query, is_shown=False) if HISTORY in self.staged else []
        return runs.LastRun(*found[0]) if found else None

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
        """Which run wrote each table, as of this workspace's own last run."""
        if HISTORY in self.staged:
            return versions.of_tables(self.engine, _RUNS, self._touches)
        with self.reading("main") as stored:
            return (
                versions.of_tables(self.engine, name(stored.catalog, *HISTORY), self._touches)
                if HISTORY in stored.entries
                else {}
            )

    def settle(self) -> None:
        """From now on, keep out of sight the stored tables that later runs replace."""
        self.settled = self.versions() if self.settled is None else self.settled

    def staged_only(self, schema: str) -> Catalog:
        return Catalog(STAGED, schema, self.staged, search_path([(STAGED, schema)]))

    @contextmanager
    def reading(self, schema: str) -> Iterator[Catalog]:
        """The database as it would be if the staged tables were published now, under the name that clients give it.

        Within another reading, it is that one.
        """
        with self.lock, nullcontext(self._visible) if self._visible else self._overlaid(schema) as visible:
            outer, self._visible = self._visible, visible
            try:
                yield visible
            finally:
                self._visible = outer

    @contextmanager
    def _overlaid(self, schema: str) -> Iterator[Catalog]:
        catalog = catalog_name(self.db) if self.db else "_results"
        file = self.db if self.db and self.db.exists() else None
        is_overlaid = bool(self.staged or self.settled or not file)
        with ExitStack() as stack:
            entries: Entries = {}
            stored: Entries = {}
            replaced: set[tuple[str, str]] = set()
            if file:
                holder = STORED if is_overlaid else catalog
                stack.enter_context(database.reading(self.engine, file, holder))
                stored = database.checked_entries(self.engine, holder, file)
                entries = {at: entry for at, entry in stored.items() if not (entry.is_ours and at in self._outdated)}
                if self.settled and HISTORY in stored:
                    present = versions.of_tables(self.engine, name(holder, *HISTORY), self._touches)
                    replaced = versions.replaced(self.settled, present, schema) & stored.keys() - self.staged.keys()
            entries |= self.staged
            if is_overlaid:
                self.engine.attach_memory(catalog)
                stack.callback(self.engine.detach, catalog)
                gone = dict.fromkeys(
                    stored.keys() - entries.keys(), "The table {} was built on an earlier run's results."
                )
                hidden = gone | dict.fromkeys(replaced, REPLACED)
                overlay(self.engine, catalog, stored | entries, self.staged, hidden)
            path = [(catalog, schema)] if any(at[0] == key(schema, "")[0] for at in entries) else []
            # The file comes last for the sake of the user's macros.
            path += [(catalog, "main"), *([(STORED, "main")] if file and is_overlaid else [])]
            yield Catalog(catalog, schema, entries, search_path(path), {at[1] for at in replaced}, self._touches)

    def publish(self) -> None:
        """Put the staged tables in the database, once, and then the output files in place."""
        if self.db and self._is_to_publish and self.staged.keys() - {HISTORY}:
            self._is_to_publish = False
            with self.progress.step("publish") as step:
                publish(self.engine, self.db, partial(writing.write, self.engine, self.db, self.staged, self._outdated))
                step.detail = self.db.name
            # Only the file has these whole.
            for at in [at for at, entry in self.staged.items() if entry.gone or entry.is_over_a_patch]:
                database.drop(self.engine, STAGED, self.staged.pop(at))
                self._outdated.discard(at)
        self._outputs.place()

    def finish(self) -> None:
        """Free all but the staged tables."""
        self.engine.clear()
        self._scratch.remove_unless_spilled()

    def close(self) -> None:
        with failures.tidying():
            self.engine.connection.close()
        self._outputs.discard()
        self._scratch.remove()

    def _stage_view(self, entry: Entry) -> None:
        database.add_schema(self.engine, STAGED, entry.schema)
        with self.engine.setting("search_path", search_path([(STAGED, entry.schema)])):
            self.engine.quietly(Sql(entry.view_sql))
        self.staged[key(entry.schema, entry.table)] = entry
