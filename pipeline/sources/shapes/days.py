"""Gives each row the calendar day of its `--date`."""

from dataclasses import replace

from pipeline.engines import Engine
from pipeline.sources.columns import DAY, SourceTable
from pipeline.sources.reader import reader_for
from pipeline.sources.source import Source


def dated(engine: Engine, table: SourceTable, column: str, source: Source) -> SourceTable:
    """Make a view of the table with the column DAY added."""
    query = reader_for(engine).with_day(table, table.find(column), DAY, source)
    return replace(table, name=str(engine.view("dated_rows", query)))
