"""Reading onto a Spark cluster. `formats/spark.py` loads the rows, and `conditions/cluster.py` runs the user's SQL."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.engines.spark import Spark
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sources import origins
from pipeline.sources.columns import Needs, Part, Rows, Selection, Table, Usage
from pipeline.sources.conditions import cluster
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import spark
from pipeline.sources.formats.parquet import Schema
from pipeline.sources.lakehouse import reading as lakehouse
from pipeline.sources.origins import Origin
from pipeline.sources.readers.local import LocalReader
from pipeline.sources.source import Source
from pipeline.statements import Sql, all_of, name, sql


@dataclass
class SparkReader:
    engine: Spark
    replacement_characters: str = "\ufffd"
    obstacle_to_lists: str | None = "--engine spark"

    def origin(self, workspace: Workspace, source: Source, needs: Needs, use: Usage, stack: ExitStack) -> Origin:
        if source.rows or source.postgres:  # These reach the cluster through the local engine.
            return LocalReader(self.engine.local).origin(workspace, source, needs, use, stack)
        origins.check_named(source := source.for_spark())
        if table := lakehouse.table_in(source):
            raise InputError(f"On Spark, give {table.place} as a catalog --table, or from Python as a DataFrame.")
        files = origins.files_of(workspace, source, needs, use, stack) if source.paths else []
        path, formats = origins.search_path(workspace, source, needs, stack), {file.format for file in files}
        if not (formats <= {"text", "workbook"} or formats == {"parquet"}):
            raise InputError("--engine spark reads Parquet files, CSV files or a catalog --table, one kind at a time.")
        if source.paths:
            return replace(origins.of_files(self, files, source, needs, use), search_path=path)
        part = spark.load_rows(self.engine, source, needs, use)
        return replace(origins.whole(self, "the source", part, source, needs, use), search_path=path)

    def can_open(self, file: DataFile) -> bool:
        """Hadoop passes over some names, and tells a file's packing by its name alone."""
        own = file.path.name
        return not own.startswith(("_", ".")) and ":" not in own and (file.packing == "gzip") == own.endswith(".gz")

    def scan_text(self, files: Sequence[Path], cells: Sequence[Sql], delimiter: str, packing: str | None) -> Sql:
        return spark.scan_text(self.engine, files, cells, delimiter)

    def scan_parquet(self, files: Sequence[Path], schema: Schema, positions: Sequence[int]) -> tuple[Sql, list[Sql]]:
        return spark.scan_parquet(self.engine, files, positions), [sql("c$at", at=at) for at in positions]

    def typed(self, part: Part, view: str, source: Source, needs: Needs, use: Usage) -> Rows:
        """The columns stay as they are. They get their types where `cluster` judges the SQL that mentions them."""
        return part.rows

    def selection(self, found: Origin, rows: Rows, source: Source, needs: Needs) -> Selection:
        """Each derived column is joined to the rows that pass `--where`, so no other row can make it fail."""
        like = Table("", dict.fromkeys(found.every, ""), found.signs)
        tests = [cluster.condition(self.engine, rows, source, like, is_text=found.is_text)] if found.where else []
        for new, asked in needs.derived.items():
            passing = sql("SELECT * FROM ($rows) AS source WHERE $tests", rows=rows.query, tests=all_of(tests))
            rows, tests = replace(rows, query=passing), []
            query = cluster.with_number(self.engine, rows, new, asked, source, like, is_text=found.is_text)
            rows = replace(rows, query=query)
        return Selection(rows, tests, {new: name(new) for new in needs.derived}, is_slow=bool(needs.derived))

    def with_day(self, table: Table, column: str, alias: str, source: Source) -> Sql:
        return cluster.with_day(self.engine, table, column, alias, source.notation.date_format)
