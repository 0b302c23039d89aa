"""The items' counts, corrected by the baskets that changed."""

from pipeline.engines.duck import DuckDB
from pipeline.mining import chance
from pipeline.mining.incremental.schema import Counts
from pipeline.sales.stored.baskets import StoredBaskets
from pipeline.statements import load, sql


def corrected(engine: DuckDB, stored: StoredBaskets, kept: Counts) -> chance.Tallies | None:
    """None if they must be counted afresh."""
    catalog, changes = stored.update.catalog, stored.changes
    if not (changes and catalog.has(kept.size_bands.name) and catalog.has(kept.band_counts.name)):
        return None
    banded = sql("(SELECT *, $band AS band FROM $lines)", band=chance.band(sql("size")), lines=changes.lines)
    tables = {"changed": banded, "renumbering": changes.renumbering}
    bands = load("mining/incremental/size_bands", stored=catalog[kept.size_bands.name], **tables)
    items = load("mining/incremental/band_counts", stored=catalog[kept.band_counts.name], **tables)
    return chance.Tallies(engine.create("size_bands", bands), engine.create("band_counts", items))
