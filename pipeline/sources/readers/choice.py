"""Picks the reader for an engine. No other module in `sources/` asks which engine it has."""

from pipeline.engines import Engine
from pipeline.engines.spark import Spark
from pipeline.sources.readers import Reader
from pipeline.sources.readers.local import LocalReader


def reader_for(engine: Engine) -> Reader:
    if isinstance(engine, Spark):
        from pipeline.sources.readers.spark import SparkReader  # It loads sqlglot.

        return SparkReader(engine)
    return LocalReader(engine.local)
