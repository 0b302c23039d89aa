"""Each row's calendar day."""

from dataclasses import replace

from pipeline.engines import Engine
from pipeline.engines.spark import Spark
from pipeline.sources.columns import Table
from pipeline.sources.source import Source
from pipeline.sources.values import dates
from pipeline.statements import load, name, sql

DAY = "day (from --date)"


def dated(engine: Engine, table: Table, column: str, source: Source) -> Table:
    """The table, with the column DAY."""
    column, rows = table.find(column), name(table.name)
    if isinstance(engine, Spark):
        from pipeline.sources.conditions import cluster  # It loads sqlglot.

        query = cluster.with_day(engine, table, column, DAY, source.notation.date_format)
        return replace(table, name=str(engine.view("dated_rows", query)))
    day = dates.as_day(engine, table, column, source.notation.date_format, name(column))
    if source.delivery:
        source.delivery.readings.add((column, day))
    if table.types[column].startswith(("DATE", "TIMESTAMP")) and "ZONE" not in table.types[column]:
        query = sql("SELECT *, $day AS $alias FROM $rows", day=day, alias=name(DAY), rows=rows)
    else:
        # Text and time zones are slow to read, so each moment is read once.
        moments = "SELECT $x AS moment, $day AS day FROM (SELECT DISTINCT $x FROM $rows) AS moments"
        days = engine.create("moments", sql(moments, x=name(column), day=day, rows=rows))
        query = load("sources/shapes/dated_rows", rows=rows, moments=days, moment=name(column), alias=name(DAY))
    return replace(table, name=str(engine.view("dated_rows", query)))
