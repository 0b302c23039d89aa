"""The input of mining: the baskets as lists of item numbers, with each item's count."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import chance, output
from pipeline.mining.chance import StratumCounts
from pipeline.mining.incremental.schema import KeptCounts, KeptTables
from pipeline.mining.tuning import Tuning
from pipeline.results.schema import Table
from pipeline.sales.baskets import Baskets
from pipeline.sales.model import Request
from pipeline.sales.stored.baskets import StoredBaskets, build_stored_baskets
from pipeline.sales.stored.update import update_store
from pipeline.statements import Sql, load, sql


@dataclass(frozen=True)
class EncodedBaskets:
    """The baskets, with the counts that every search starts from."""

    baskets: Baskets
    # (item_id, group_key, item, label, is_fee, count, baskets), where `baskets` is how many the item's group has.
    items: WorkingTable
    stratum_counts: StratumCounts
    # With `--incremental`: the stored baskets, and the tables to store for the next run, each with its query.
    stored: StoredBaskets | None = None
    to_keep: Mapping[Table, Sql] = field(default_factory=dict)


@contextmanager
def encoded_baskets(
    request: Request, hierarchy: WorkingTable | None, kept: KeptTables | None, tuning: Tuning
) -> Iterator[EncodedBaskets]:
    """Read the sales and encode their baskets, which can be used within the block.

    `kept` is for `--incremental`. Then only what has changed since the last run is read, where that is possible.
    """
    workspace, engine, roles = request.workspace, request.engine, request.roles
    if kept and (reason := _why_not_incremental(request)):
        workspace.progress.notice(f"--incremental reads the whole source, since {reason}.")
    elif kept:
        with update_store(workspace, kept.store, request.source, roles, tuning) as update:
            with workspace.progress.step("baskets") as step:
                stored = build_stored_baskets(engine.local, update, kept.numbers, roles, hierarchy, tuning)
                encoded = _encode_stored(engine, stored, kept)
                step.detail = update.outcome.remarks[-1]
            yield encoded
        return
    with request.open() as sales:
        output.check_names(sales.lines.keys)
        baskets = sales.baskets(hierarchy)
    yield with_counts(engine, baskets)


def with_counts(engine: Engine, baskets: Baskets, counts: StratumCounts | None = None) -> EncodedBaskets:
    """Count the baskets' items, unless their counts are given."""
    names, group_key = baskets.numbering.names, baskets.keys.group("basket_key")
    by_size = baskets.roles.layout != "attributes"  # Every row of attributes has as many items as there are columns.
    counts = counts or chance.count_by_stratum(engine, baskets.table(), group_key, names.rows, by_size=by_size)
    query = load("mining/chance/counted_items", item_names=names, strata=counts.strata, stratum_counts=counts.items)
    return EncodedBaskets(baskets, engine.local.create("items", query), counts)


def _why_not_incremental(request: Request) -> str | None:
    if request.roles.layout != "long":
        return f"what a row means under --layout {request.roles.layout} can depend on the other rows"
    return "the baskets stay on Spark" if request.engine is not request.engine.local else None


def _encode_stored(engine: Engine, stored: StoredBaskets, kept: KeptTables) -> EncodedBaskets:
    """Encode the stored baskets. The last run's counts are corrected if they can be, and kept for the next."""
    output.check_names(stored.baskets.keys)
    encoded = with_counts(engine, stored.baskets, _corrected_counts(engine.local, stored, kept.counts))
    counts = encoded.stratum_counts
    (total,) = engine.row(sql("SELECT CAST(sum(baskets) AS BIGINT) FROM $strata", strata=counts.strata))
    baskets = replace(stored.baskets, outcome=replace(stored.baskets.outcome, baskets=total))
    to_keep = {
        **stored.to_keep,
        kept.counts.strata: sql("FROM $rows", rows=counts.strata),
        kept.counts.stratum_counts: sql("FROM $rows", rows=counts.items),
    }
    return EncodedBaskets(baskets, encoded.items, counts, stored, to_keep)


def _corrected_counts(engine: Engine, stored: StoredBaskets, kept: KeptCounts) -> StratumCounts | None:
    """Correct the kept counts by the baskets that changed. Returns None if they must be counted afresh."""
    catalog, changes = stored.update.catalog, stored.changes
    if not (changes and catalog.has(kept.strata.name) and catalog.has(kept.stratum_counts.name)):
        return None
    size = sql("len(item_ids)")
    query = "(SELECT *, $size AS size, $stratum AS stratum FROM $baskets)"
    changed = sql(query, size=size, stratum=chance.stratum_of(size), baskets=changes.baskets)
    tables = {"changed_baskets": changed, "renumbering": changes.renumbering}
    strata = load("mining/incremental/strata", stored=catalog[kept.strata.name], **tables)
    items = load("mining/incremental/stratum_counts", stored=catalog[kept.stratum_counts.name], **tables)
    return StratumCounts(engine.create("strata", strata), engine.create("stratum_counts", items))
