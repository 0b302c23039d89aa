"""Correcting the last run's counts of items and baskets."""

from pipeline.engines.duck import DuckDB
from pipeline.mining import chance
from pipeline.mining.incremental.schema import KeptCounts
from pipeline.sales.stored.baskets import StoredBaskets
from pipeline.statements import load, sql


def correct_stratum_counts(engine: DuckDB, stored: StoredBaskets, kept: KeptCounts) -> chance.StratumCounts | None:
    """Correct the kept counts by the baskets that changed. Returns None if they must be counted afresh."""
    catalog, changes = stored.update.catalog, stored.changes
    if not (changes and catalog.has(kept.strata.name) and catalog.has(kept.stratum_counts.name)):
        return None
    stratum = chance.stratum_of(sql("size"))
    changed = sql("(SELECT *, $stratum AS stratum FROM $lines)", stratum=stratum, lines=changes.lines)
    tables = {"changed_lines": changed, "renumbering": changes.renumbering}
    strata = load("mining/incremental/strata", stored=catalog[kept.strata.name], **tables)
    items = load("mining/incremental/stratum_counts", stored=catalog[kept.stratum_counts.name], **tables)
    return chance.StratumCounts(engine.create("strata", strata), engine.create("stratum_counts", items))
