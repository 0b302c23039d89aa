"""The baskets with their items counted, which is what a search starts from."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import chance, output
from pipeline.mining.chance import Tallies
from pipeline.mining.incremental import counts
from pipeline.mining.incremental.schema import Kept
from pipeline.mining.tuning import Tuning
from pipeline.results.schema import Table
from pipeline.sales.baskets import Baskets
from pipeline.sales.model import Request
from pipeline.sales.stored import baskets as stored_baskets
from pipeline.sales.stored.baskets import StoredBaskets
from pipeline.sales.stored.update import updated
from pipeline.statements import Sql, load, sql


@dataclass(frozen=True)
class EncodedBaskets:
    baskets: Baskets
    # (item_id, group_key, item, label, count, baskets)
    items: WorkingTable
    tallies: Tallies
    # With --incremental: the stored baskets, and the tables to keep for the next run.
    stored: StoredBaskets | None = None
    to_keep: Mapping[Table, Sql] = field(default_factory=dict)


@contextmanager
def encoded_baskets(
    request: Request, hierarchy: WorkingTable | None, kept: Kept | None, tuning: Tuning
) -> Iterator[EncodedBaskets]:
    """From the whole of the sales or, with `kept`, from what the last run kept and what has changed since."""
    workspace, engine, roles = request.workspace, request.engine, request.roles
    why_not = "the baskets stay on Spark" if engine is not engine.local else None
    if roles.layout != "long":
        why_not = f"what a row means under --layout {roles.layout} can depend on the other rows"
    if kept and not why_not:
        with updated(workspace, kept.store, request.source, roles, tuning) as update:
            with workspace.progress.step("baskets") as step:
                stored = stored_baskets.of_update(engine.local, update, kept.numbers, roles, hierarchy, tuning)
                encoded = _of_stored(engine, stored, kept)
                step.detail = update.outcome.remarks[-1]
            yield encoded
        return
    if kept:
        workspace.progress.notice(f"--incremental reads the whole source, since {why_not}.")
    with request.opened() as sales:
        output.check_names(sales.lines.keys)
        baskets = sales.baskets(hierarchy, tuning)
    yield with_counts(engine, baskets)


def with_counts(engine: Engine, baskets: Baskets, tallies: Tallies | None = None) -> EncodedBaskets:
    """`tallies` are for where they are known already."""
    names, group = baskets.numbering.names, baskets.keys.group("basket_key")
    by_size = baskets.roles.layout != "attributes"  # A row of attributes has one for each column, whatever it is.
    tallies = tallies or chance.tally(engine, baskets.table(), group, names.rows, by_size=by_size)
    query = load("mining/chance/counted_items", item_names=names, size_bands=tallies.bands, band_counts=tallies.items)
    return EncodedBaskets(baskets, engine.local.create("items", query), tallies)


def _of_stored(engine: Engine, stored: StoredBaskets, kept: Kept) -> EncodedBaskets:
    output.check_names(stored.baskets.keys)
    encoded = with_counts(engine, stored.baskets, counts.corrected(engine.local, stored, kept.counts))
    tallies = {kept.counts.size_bands: encoded.tallies.bands, kept.counts.band_counts: encoded.tallies.items}
    to_keep = {table: sql("FROM $rows", rows=rows) for table, rows in tallies.items()}
    query = sql("SELECT CAST(sum(baskets) AS BIGINT) FROM $bands", bands=encoded.tallies.bands)
    baskets = replace(encoded.baskets, outcome=replace(encoded.baskets.outcome, baskets=engine.row(query)[0]))
    return EncodedBaskets(baskets, encoded.items, encoded.tallies, stored, {**stored.to_keep, **to_keep})
