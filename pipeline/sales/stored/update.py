"""Brings a line store up to date with its source, and stages the tables that the next run needs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import items
from pipeline.sales.blocks import Blocks
from pipeline.sales.roles import Roles
from pipeline.sales.stored.invalidation import VERSION_SETTING, current_settings
from pipeline.sales.stored.manifest import Manifest, PartitionPlan, count_lines
from pipeline.sales.stored.pieces import Delta, OldStore, Pieces, apply_delta, translate, update_dictionary
from pipeline.sales.stored.reading import DeltaReader
from pipeline.sales.stored.schema import LineStore
from pipeline.sources import returns
from pipeline.sources.source import Source
from pipeline.statements import sql
from pipeline.text import counted


@dataclass(frozen=True)
class StoreUpdate:
    """The line store as it will be once the run is published, and how it has changed."""

    plan: PartitionPlan
    pieces: Pieces
    # By column, (code, value) for those of `customer` and `store` that the pieces have.
    dictionaries: Mapping[str, WorkingTable]
    outcome: Outcome
    # The results database as the last run left it.
    catalog: Catalog
    # The touched pieces, if so few lines came and went that totals are quicker to correct than to recompute.
    small_change: WorkingTable | None

    @property
    def manifest(self) -> Manifest:
        return self.plan.manifest


@contextmanager
def update_store(
    workspace: Workspace, store: LineStore, source: Source, roles: Roles, blocks: Blocks
) -> Iterator[StoreUpdate]:
    """Update a line store from its source. It can be read until the block ends, and the changes are then staged."""
    engine, subject = workspace.engine, "load" if roles.is_for_load else "--incremental"
    with workspace.reading(source.schema) as catalog:
        settings = current_settings(engine, source, roles)
        manifest, old, why_afresh = _open_store(engine, catalog, store, settings)
        delta = DeltaReader(workspace, source, roles, blocks, manifest, old).read()
        plan = delta.plan
        if why_afresh:
            engine.progress.notice(f"{subject} starts afresh, since {why_afresh}.")
        if why_all_read := _why_all_read(delta, roles):
            engine.progress.notice(f"{subject} reads the whole source, since {why_all_read}.")
        stored = plan.manifest.stored
        line_count, returned = count_lines(stored), sum(each.returned for each in stored)
        if line_count == returned:
            raise returns.only_returns(source)
        items.check_some_have_keys(line_count, returned, sum(each.keyless for each in stored))
        pieces = apply_delta(engine, delta)
        encoded_columns = [each for each in store.dictionaries if each in plan.manifest.types]
        dictionaries = {each: update_dictionary(engine, delta, each) for each in encoded_columns}
        outcome = _outcome(engine, delta, pieces, source, is_all_read=bool(why_all_read))
        is_small = count_lines([*plan.added, *plan.removed]) <= blocks.changed_share * line_count
        update = StoreUpdate(plan, pieces, dictionaries, outcome, catalog, pieces.touched if is_small else None)
        yield update
        with workspace.progress.step("keep"):
            _stage(workspace, source.schema, store, delta, update)


def _open_store(
    engine: DuckDB, catalog: Catalog, store: LineStore, settings: dict[str, Any]
) -> tuple[Manifest, OldStore | None, str | None]:
    """Open what the last run stored. If that cannot be built on, give an empty manifest, no store, and the reason."""
    empty, damaged = Manifest(settings), "some of what the last run kept has been deleted"
    if not catalog.has(store.memo.name):
        return empty, None, None
    rows = engine.rows(sql("FROM $manifest", manifest=catalog[store.memo.name]))
    if len(rows) != 1:
        return empty, None, damaged
    if not (manifest := Manifest.from_json(rows[0][0])):
        return empty, None, f"{VERSION_SETTING} is not as in the last run"
    if changed := [each for each in settings if manifest.settings.get(each) != settings[each]]:
        return empty, None, f"{changed[-1]} is not as in the last run"
    dictionaries = {column: table.name for column, table in store.dictionaries.items() if column in manifest.types}
    pieces, split, spellings = store.pieces.name, store.split.name, store.spellings.name
    has_tables = all(map(catalog.has, (pieces, split, spellings, *dictionaries.values())))
    if not has_tables or engine.row(sql("SELECT count(*) FROM $all", all=catalog[pieces])) != (manifest.piece_count,):
        return empty, None, damaged
    tables = {column: catalog[table] for column, table in dictionaries.items()}
    return manifest, OldStore(catalog[pieces], catalog[split], catalog[spellings], tables), None


def _why_all_read(delta: Delta, roles: Roles) -> str | None:
    """Give the user the reason why no stored line could be used. A first `load` needs none."""
    if roles.is_for_load and not delta.old:
        return None
    if not delta.why_all_read and delta.plan.removed and len(delta.plan.manifest.parts) < 2 and not roles.date:
        return "it has changed, and has no --date by which to tell where"
    return delta.why_all_read


def _outcome(engine: DuckDB, delta: Delta, pieces: Pieces, source: Source, *, is_all_read: bool) -> Outcome:
    """Make the run's record of the source's rows, with a remark on how many were read, added and removed."""
    plan, manifest = delta.plan, delta.plan.manifest
    stored, returns_left_out = manifest.stored, sum(manifest.returns_left_out.values())
    added, removed = count_lines(plan.added), count_lines(plan.removed)
    remark = f"Added {counted(added, 'line')}, reused {count_lines(stored) - added:,} and removed {removed:,}."
    if len(manifest.parts) > 1:
        noun = "day" if source.postgres else "file" if source.is_elsewhere else "part"
        remark = f"Read {len(delta.parts_read):,} of {counted(len(manifest.parts), noun)}. {remark}"
    query = sql("SELECT coalesce(sum(lines), 0) FROM $spellings WHERE item IS NULL", spellings=pieces.spellings)
    return Outcome(
        rows_read=sum(plan.period.rows_by_day.values()) + returns_left_out,
        rows_skipped=sum(each.keyless for each in stored),
        rows_without_item=engine.row(query)[0],
        rows_returned=sum(each.returned for each in stored) + returns_left_out,
        rows_reused=0 if is_all_read else plan.reused_rows,
        last_day=plan.period.latest,
        remarks=[*plan.period.remarks(), remark],
    )


def _stage(workspace: Workspace, schema: str, store: LineStore, delta: Delta, update: StoreUpdate) -> None:
    """Stage the line store's tables. The pieces are patched in place, and the small tables are replaced."""
    new_pieces = translate(delta.new_pieces, update.dictionaries, "value", "code")
    piece_count = delta.new.table.rows if delta.new else 0
    if delta.old:
        query = sql("SELECT count(*) FROM $old WHERE NOT $gone", old=delta.old.pieces, gone=delta.is_removed)
        piece_count += workspace.engine.row(query)[0]
        workspace.stage_patch(schema, store.pieces, new_pieces, delta.is_removed)
    else:
        workspace.stage(schema, store.pieces, new_pieces)
    manifest = replace(update.manifest, piece_count=piece_count)
    workspace.stage(schema, store.memo, sql("SELECT $json AS memo", json=manifest.to_json()), is_shown=False)
    workspace.stage(schema, store.split, sql("FROM $split", split=update.pieces.split))
    workspace.stage(schema, store.spellings, sql("FROM $all WHERE lines > 0", all=update.pieces.spellings))
    for column, dictionary in update.dictionaries.items():
        workspace.stage(schema, store.dictionaries[column], sql("FROM $dictionary", dictionary=dictionary))
