"""Reading onto a Spark cluster. `formats/spark.py` loads the rows, and `conditions/on_spark.py` runs the user's SQL."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.engines.spark import Spark
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sources import origins
from pipeline.sources.columns import LoadedRows, Needs, Rows, SourceTable
from pipeline.sources.conditions import on_spark
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import spark
from pipeline.sources.formats.parquet import ParquetSchema
from pipeline.sources.lakehouse import reading as lakehouse
from pipeline.sources.origins import Origin
from pipeline.sources.readers import Selection
from pipeline.sources.readers.local import LocalReader
from pipeline.sources.source import Source
from pipeline.statements import Sql, name


@dataclass
class SparkReader:
    engine: Spark
    replacement_characters: str = "\ufffd"
    can_split_lists: bool = False

    def origin(self, workspace: Workspace, source: Source, needs: Needs, stack: ExitStack) -> Origin:
        if source.rows or source.postgres:  # These reach the cluster through the local engine.
            return LocalReader(self.engine.local).origin(workspace, source, needs, stack)
        origins.check_named(source := source.for_spark())
        if table := lakehouse.table_in(source):
            raise InputError(f"On Spark, give {table.place} as a catalog --table, or from Python as a DataFrame.")
        files = origins.files_to_read(workspace, source, needs, stack) if source.paths else []
        path, formats = origins.search_path(workspace, source, needs, stack), {file.format for file in files}
        if not (formats <= {"text", "workbook"} or formats == {"parquet"}):
            raise InputError("--engine spark reads Parquet files, CSV files or a catalog --table, one kind at a time.")
        if source.paths:
            return replace(origins.from_files(self, files, source, needs), search_path=path)
        part = spark.load_rows(self.engine, source, needs)
        return replace(origins.from_part(self, "the source", part, source, needs), search_path=path)

    def can_open(self, file: DataFile) -> bool:
        """Hadoop skips files with some names, and tells a file's compression by its name alone."""
        is_skipped = file.path.name.startswith(("_", ".")) or ":" in file.path.name
        return not is_skipped and (file.compression == "gzip") == file.path.name.endswith(".gz")

    def scan_text(self, files: Sequence[Path], cells: Sequence[Sql], delimiter: str, compression: str | None) -> Sql:
        return spark.scan_text(self.engine, files, cells, delimiter)

    def scan_parquet(
        self, files: Sequence[Path], schema: ParquetSchema, positions: Sequence[int]
    ) -> tuple[Sql, list[Sql]]:
        return spark.scan_parquet(self.engine, files, positions), [Sql(f"c{at}") for at in positions]

    def typed(self, part: LoadedRows, view: str, source: Source, needs: Needs) -> Rows:
        """The columns stay as they are. `on_spark` converts their distinct values, when it runs the user's SQL."""
        return part.rows

    def selection(self, origin: Origin, rows: Rows, source: Source, needs: Needs) -> Selection:
        """`--where` comes first, so that no row which fails it can make a derived column fail."""
        evaluator = on_spark.Evaluator(self.engine, origin, source)
        if origin.where:
            rows = replace(rows, query=evaluator.filtered(rows, origin.where))
        for alias, (option, text) in needs.derived.items():
            rows = replace(rows, query=evaluator.with_number(rows, alias, option, text))
        return Selection(rows, [], {alias: name(alias) for alias in needs.derived}, is_slow=bool(needs.derived))

    def with_day(self, table: SourceTable, column: str, alias: str, source: Source) -> Sql:
        return on_spark.with_day(self.engine, table, column, alias, source.notation.date_format)
