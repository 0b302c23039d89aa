"""The input of mining: the baskets as lists of item numbers, with each item's count."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import output, tallies
from pipeline.mining.incremental.schema import KeptCounts, KeptTables
from pipeline.mining.tallies import Tallies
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
    # (item_id, group_key, item, label, category, is_fee, count, baskets), where `baskets` are the group's.
    items: WorkingTable
    tallies: Tallies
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


def with_counts(engine: Engine, baskets: Baskets, counts: Tallies | None = None) -> EncodedBaskets:
    """Count the baskets' items, unless their counts are given."""
    names, group_key = baskets.numbering.names, baskets.keys.group("basket_key")
    counts = counts or tallies.count(engine, baskets.table(), group_key, baskets.roles, names.rows)
    query = load(
        "mining/chance/counted_items",
        item_names=names,
        categories=baskets.categories or sql("(SELECT 0 AS item_id, '' AS category WHERE false)"),
        strata=counts.strata,
        stratum_counts=counts.stratum_counts,
    )
    return EncodedBaskets(baskets, engine.local.create("items", query), counts)


def _why_not_incremental(request: Request) -> str | None:
    if request.roles.layout != "long":
        return f"what a row means under --layout {request.roles.layout} can depend on the other rows"
    return "the baskets stay on Spark" if request.engine is not request.engine.local else None


def _encode_stored(engine: Engine, stored: StoredBaskets, kept: KeptTables) -> EncodedBaskets:
    """Encode the stored baskets. The last run's counts are corrected if they can be, and kept for the next."""
    output.check_names(stored.baskets.keys)
    encoded = with_counts(engine, stored.baskets, _corrected_counts(engine.local, stored, kept.counts))
    counts = encoded.tallies
    (total,) = engine.row(sql("SELECT CAST(sum(baskets) AS BIGINT) FROM $strata", strata=counts.strata))
    baskets = replace(stored.baskets, outcome=replace(stored.baskets.outcome, baskets=total))
    tables = {each: table for each, table in counts._asdict().items() if table}
    to_keep = {getattr(kept.counts, each): sql("FROM $rows", rows=table) for each, table in tables.items()}
    return EncodedBaskets(baskets, encoded.items, counts, stored, {**stored.to_keep, **to_keep})


def _corrected_counts(engine: Engine, stored: StoredBaskets, kept: KeptCounts) -> Tallies | None:
    """Correct the kept counts by the baskets that changed. Returns None if they must be counted afresh."""
    catalog, changes, baskets = stored.update.catalog, stored.changes, stored.baskets
    if not changes:
        return None
    item_count = baskets.numbering.names.rows
    changed = tallies.count(engine, changes.baskets, sql("group_key"), baskets.roles, item_count, sign=sql("sign"))
    tables = {}
    for each, table in changed._asdict().items():
        if table and not catalog.has(kept_name := getattr(kept, each).name):
            return None
        if table:
            tables[each] = tallies.corrected(engine, each, catalog[kept_name], table, changes.renumbering)
    return Tallies(**tables)
