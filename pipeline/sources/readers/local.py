"""Reading into the DuckDB of this process."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import blaming
from pipeline.errors import InputError
from pipeline.results import database
from pipeline.results.catalog import Catalog
from pipeline.results.workspace import Workspace
from pipeline.sources import origins
from pipeline.sources.columns import Needs, Part, Rows, Selection, Table, Usage
from pipeline.sources.conditions import user_sql
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import database as tables
from pipeline.sources.formats import decoding, frames, parquet, text
from pipeline.sources.lakehouse import reading as lakehouse
from pipeline.sources.origins import Origin, whole
from pipeline.sources.source import Source
from pipeline.sources.values import dates, inference
from pipeline.statements import Sql, load, name, sql
from pipeline.text import listed

OUTSIDE = "_outside"


@dataclass
class LocalReader:
    engine: DuckDB
    replacement_characters: str = ""
    obstacle_to_lists: str | None = None

    def origin(self, workspace: Workspace, source: Source, needs: Needs, use: Usage, stack: ExitStack) -> Origin:
        origins.check_named(source)
        engine, table = self.engine, lakehouse.table_in(source)
        files = origins.files_of(workspace, source, needs, use, stack) if source.paths and not table else []
        is_database = any(file.format == "duckdb" for file in files)
        is_results = files[0].local.resolve() == workspace.db if is_database else not source.is_elsewhere
        if is_results:
            if not workspace.has_tables:
                raise InputError(f"There is no database {workspace.db} to read. Name it with --db, or name a source.")
            return self._table(stack.enter_context(workspace.reading(source.schema)), workspace.db, source, needs, use)
        path = origins.search_path(workspace, source, needs, stack)
        if source.rows:
            found = replace(whole(self, "the loaded data", source.rows(needs, use), source, needs, use), has_text=False)
        elif source.postgres:
            from pipeline.sources.formats import postgres  # It loads sqlglot, which is a twentieth of a short run.

            part, rest = postgres.load_rows(engine, source, needs, use)
            found = whole(self, source.table or "the query", part, replace(source, query=None, where=rest), needs, use)
        elif is_database:
            stack.enter_context(database.reading(engine, files[0].local.resolve(), OUTSIDE))
            stored = Catalog(OUTSIDE, "main", database.entries(engine, OUTSIDE), f"{OUTSIDE}.main,{path}")
            return self._table(stored, files[0], source, needs, use)
        elif table:
            part, description = lakehouse.load_rows(engine, table, source, needs, use)
            found = whole(self, description, part, source, needs, use)
        elif source.paths:
            found = origins.of_files(self, files, source, needs, use)
        elif source.addresses:
            raise InputError(
                f"{source.addresses[0].partition('://')[0]}:// is no kind of source that basketry reads here. "
                "Give files on this machine, an s3:// address or a postgresql:// URL."
            )
        else:
            found = whole(self, "the frame", frames.load_rows(engine, source.frame, needs, use), source, needs, use)
        return replace(found, search_path=path)

    def _table(self, stored: Catalog, place: object, source: Source, needs: Needs, use: Usage) -> Origin:
        if source.query:
            return Origin("the query", None, source.query, source.where, search_path=stored.search_path)
        entry = tables.find(stored.entries, source.table, (stored.schema, "main"), place)
        part = tables.rows_of(self.engine, stored.catalog, entry, needs, use)
        found = whole(self, f"the table {source.table}", part, source, needs, use)
        return replace(found, search_path=stored.search_path)

    def can_open(self, file: DataFile) -> bool:
        return True

    def scan_text(self, files: Sequence[Path], cells: Sequence[Sql], delimiter: str, packing: str | None) -> Sql:
        types = [sql("$cell: 'VARCHAR'", cell=cell) for cell in cells]
        options = text.scan_options(files, delimiter, packing)
        return load("sources/formats/csv_scan", **options, types=types, max_line=decoding.MAX_LINE)

    def scan_parquet(
        self, files: Sequence[Path], schema: parquet.Schema, positions: Sequence[int]
    ) -> tuple[Sql, list[Sql]]:
        columns = [schema.originals[at] for at in positions]
        values = [sql("timezone('UTC', $x)" if each in schema.instants else "$x", x=name(each)) for each in columns]
        return parquet.scan_of(files), values

    def typed(self, part: Part, view: str, source: Source, needs: Needs, use: Usage) -> Rows:
        if not (candidates := inference.candidates(part.rows.types, use, is_text=part.is_text)):
            return part.rows
        table = Table(self.engine.view(view, part.rows.query), part.rows.types, part.signs)
        return inference.typed_rows(self.engine, table, candidates, source, needs, use)

    def selection(self, found: Origin, rows: Rows, source: Source, needs: Needs) -> Selection:
        tests = [user_sql.expression("--where", found.where)] if found.where else []
        derived = {new: user_sql.expression(*asked) for new, asked in needs.derived.items()}
        plain = {name(each) for each in rows.columns if each not in rows.as_typed}
        is_slow = any(written not in plain for _, written in needs.derived.values())
        selection = Selection(rows, tests, derived, is_slow)
        # Each piece of SQL is tried alone, so that an error names the option at fault.
        trials = [(option, selection.select([sql("*"), derived[new]])) for new, (option, _) in needs.derived.items()]
        trials += [("--where", selection.select([sql("1")], [sql("$x IS NULL", x=test)])) for test in tests]
        for option, query in trials:
            with blaming(option, f"The source's columns are: {listed(rows.columns if found.query else found.every)}."):
                self.engine.columns(query)
        return selection

    def with_day(self, table: Table, column: str, alias: str, source: Source) -> Sql:
        rows, day = (
            name(table.name),
            dates.as_day(self.engine, table, column, source.notation.date_format, name(column)),
        )
        if source.delivery:
            source.delivery.readings.add((column, day))
        if table.types[column].startswith(("DATE", "TIMESTAMP")) and "ZONE" not in table.types[column]:
            return sql("SELECT *, $day AS $alias FROM $rows", day=day, alias=name(alias), rows=rows)
        # Text and time zones are slow to read, so each moment is read once.
        moments = "SELECT $x AS moment, $day AS day FROM (SELECT DISTINCT $x FROM $rows) AS moments"
        days = self.engine.create("moments", sql(moments, x=name(column), day=day, rows=rows))
        return load("sources/shapes/dated_rows", rows=rows, moments=days, moment=name(column), alias=name(alias))
