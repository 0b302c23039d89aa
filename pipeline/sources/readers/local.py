"""Reading into the DuckDB of this process."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import blame_input
from pipeline.errors import InputError
from pipeline.results import database
from pipeline.results.catalog import Catalog
from pipeline.results.workspace import Workspace
from pipeline.sources import origins
from pipeline.sources.columns import LoadedRows, Needs, Rows, SourceTable
from pipeline.sources.conditions import user_sql
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import database as tables
from pipeline.sources.formats import decoding, frames, parquet, text
from pipeline.sources.lakehouse import reading as lakehouse
from pipeline.sources.origins import Origin, from_part
from pipeline.sources.readers import Selection
from pipeline.sources.source import Source
from pipeline.sources.values import dates, inference
from pipeline.statements import Sql, name, sql
from pipeline.text import listed

# The name under which a DuckDB file other than --db is attached.
_ATTACHED = "_outside"

# Reads regular CSV files, with their cells as text. Any other file fails.
_STRICT_CSV_SCAN: Final = """read_csv(
    [$files], columns = {$types}, delim = $delimiter, compression = $compression, max_line_size = $max_line,
    buffer_size = 8 * $max_line, header = true, quote = '"', escape = '"',
    auto_detect = false, strict_mode = true, hive_partitioning = false
)"""


@dataclass
class LocalReader:
    engine: DuckDB
    replacement_characters: str = ""
    can_split_lists: bool = True

    def origin(self, workspace: Workspace, source: Source, needs: Needs, stack: ExitStack) -> Origin:
        origins.check_named(source)
        engine, table = self.engine, lakehouse.table_in(source)
        files = origins.files_to_read(workspace, source, needs, stack) if source.paths and not table else []
        database_file = files[0].local.resolve() if files and files[0].format == "duckdb" else None
        if not source.is_elsewhere or (database_file and database_file == workspace.db):
            if not workspace.has_tables:
                raise InputError(f"There is no database {workspace.db} to read. Name it with --db, or name a source.")
            catalog = stack.enter_context(workspace.reading(source.schema))
            return self._from_database(catalog, workspace.db, source, needs)
        path = origins.search_path(workspace, source, needs, stack)
        if database_file:
            stack.enter_context(database.reading(engine, database_file, _ATTACHED))
            catalog = Catalog(_ATTACHED, "main", database.entries(engine, _ATTACHED), f"{_ATTACHED}.main,{path}")
            return self._from_database(catalog, files[0], source, needs)
        if source.paths and not table:
            return replace(origins.from_files(self, files, source, needs), search_path=path)
        if source.rows:
            origin = from_part(self, "the loaded data", source.rows(needs), source, needs)
            return replace(origin, has_text=False, search_path=path)
        if source.addresses:
            raise InputError(
                f"{source.addresses[0].partition('://')[0]}:// is no kind of source that basketry reads here. "
                "Give files on this machine, an s3:// address or a postgresql:// URL."
            )
        if source.postgres:
            from pipeline.sources.formats import postgres  # It loads sqlglot, which is a twentieth of a short run.

            part, remaining_where = postgres.load_rows(engine, source, needs)
            description, source = source.table or "the query", replace(source, query=None, where=remaining_where)
        elif table:
            part, description = lakehouse.load_rows(engine, table, source, needs)
        else:
            part, description = frames.load_rows(engine, source.frame, needs), "the frame"
        return replace(from_part(self, description, part, source, needs), search_path=path)

    def _from_database(self, catalog: Catalog, place: object, source: Source, needs: Needs) -> Origin:
        """Read the --table of a DuckDB database. A --query is left to be run later, among that database's tables."""
        if source.query:
            return Origin("the query", None, source.query, source.where, search_path=catalog.search_path)
        entry = tables.find(catalog.entries, source.table, (catalog.schema, "main"), place)
        part = tables.rows_of(self.engine, catalog.catalog, entry, needs)
        origin = from_part(self, f"the table {source.table}", part, source, needs)
        return replace(origin, search_path=catalog.search_path)

    def can_open(self, file: DataFile) -> bool:
        return True

    def scan_text(self, files: Sequence[Path], cells: Sequence[Sql], delimiter: str, compression: str | None) -> Sql:
        types = [sql("$cell: 'VARCHAR'", cell=cell) for cell in cells]
        options = text.scan_options(files, delimiter, compression)
        return sql(_STRICT_CSV_SCAN, **options, types=types, max_line=decoding.MAX_LINE)

    def scan_parquet(
        self, files: Sequence[Path], schema: parquet.ParquetSchema, positions: Sequence[int]
    ) -> tuple[Sql, list[Sql]]:
        columns = [schema.originals[at] for at in positions]
        values = [sql("timezone('UTC', $x)" if each in schema.instants else "$x", x=name(each)) for each in columns]
        return parquet.scan_of(files), values

    def typed(self, part: LoadedRows, view: str, source: Source, needs: Needs) -> Rows:
        if not (candidates := inference.candidates(part.rows.types, needs.usage, is_text=part.is_text)):
            return part.rows
        table = SourceTable(self.engine.view(view, part.rows.query), part.rows.types, part.locale_clues)
        return inference.typed_rows(self.engine, table, candidates, source, needs)

    def selection(self, origin: Origin, rows: Rows, source: Source, needs: Needs) -> Selection:
        tests = [user_sql.expression("--where", origin.where)] if origin.where else []
        derived = {new: user_sql.expression(option, text) for new, (option, text) in needs.derived.items()}
        quick_columns = {name(each) for each in rows.columns if each not in rows.slow_columns}
        is_slow = any(text not in quick_columns for _, text in needs.derived.values())
        selection = Selection(rows, tests, derived, is_slow)
        # Each option's SQL is tried alone, so that an error names the one at fault.
        trials = [(option, selection.select([sql("*"), derived[new]])) for new, (option, _) in needs.derived.items()]
        trials += [("--where", selection.select([sql("1")], [sql("$x IS NULL", x=test)])) for test in tests]
        columns = listed(rows.columns if origin.query else origin.every)
        for option, query in trials:
            with blame_input(option, f"The source's columns are: {columns}."):
                self.engine.columns(query)
        return selection

    def with_day(self, table: SourceTable, column: str, alias: str, source: Source) -> Sql:
        day = dates.as_day(self.engine, table, column, source.notation.date_format, name(column))
        if source.delivery:
            source.delivery.readings.add((column, day))
        values = {"rows": name(table.name), "x": name(column), "day": day, "alias": name(alias)}
        if table.types[column].startswith(("DATE", "TIMESTAMP")) and "ZONE" not in table.types[column]:
            return sql("SELECT *, $day AS $alias FROM $rows", **values)
        # Text and time zones are slow to convert, so each distinct value is converted once.
        query = "SELECT $x AS value, $day AS day FROM (SELECT DISTINCT $x FROM $rows) AS distinct_values"
        days = self.engine.create("days_of_values", sql(query, **values))
        query = """SELECT source.*, days.day AS $alias
            FROM $rows AS source LEFT JOIN $days AS days ON days.value = source.$x"""
        return sql(query, days=days, **values)
