"""Bringing stored lines up to date with their source, by reading only what has changed."""

import json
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
from pipeline.sales.stored import pieces, soundness
from pipeline.sales.stored.memo import Memo, Plan
from pipeline.sales.stored.pieces import Pieces
from pipeline.sales.stored.reading import Arrival, Reader
from pipeline.sales.stored.schema import Store
from pipeline.sources import returns
from pipeline.sources.source import Source
from pipeline.statements import Sql, sql
from pipeline.text import counted


@dataclass(frozen=True)
class Update:
    """The stored lines, as they will be once the run is published."""

    plan: Plan
    pieces: Pieces
    # (code, value) for `customer` and for `store`, if the pieces have them.
    dictionaries: Mapping[str, WorkingTable]
    outcome: Outcome
    # The results database as the last run left it.
    catalog: Catalog
    # Whether so few lines came and went that totals are quicker to correct than to make afresh. False on a first run.
    is_slight: bool


@contextmanager
def updated(workspace: Workspace, store: Store, source: Source, roles: Roles, blocks: Blocks) -> Iterator[Update]:
    """The stored tables can be read until the block ends. What the next run needs is then staged."""
    engine, who = workspace.engine, "load" if roles.keeps_all else "--incremental"
    with workspace.reading(source.schema) as catalog:
        memo, recalled, why_afresh = _recalled(engine, catalog, store, soundness.settings(engine, source, roles))
        arrival = Reader(workspace, source, roles, blocks, memo, recalled).arrival()
        plan, stored, added = arrival.plan, arrival.stored, arrival.added
        if why_afresh:
            engine.progress.notice(f"{who} starts afresh, since {why_afresh}.")
        if why_all := _why_all(arrival, roles):
            engine.progress.notice(f"{who} reads the whole source, since {why_all}.")
        _check_some_are_left(plan, source)
        if stored:
            lines = pieces.changed(engine, stored, added, plan.removed, arrival.near or ())
        else:
            assert added
            lines = pieces.first(engine, added)
        codes = pieces.dictionaries(engine, stored, added, plan.removed, plan.memo.types)
        outcome = _outcome(engine, arrival, lines, source, is_all_read=bool(why_all))
        changed = sum(each.lines for each in (*plan.added, *plan.removed))
        is_slight = bool(stored) and changed <= blocks.changed_share * plan.memo.lines_after(0)
        yield (update := Update(plan, lines, codes, outcome, catalog, is_slight))
        with workspace.progress.step("keep"):
            _stage(workspace, source.schema, store, arrival, update)


def _recalled(
    engine: DuckDB, catalog: Catalog, store: Store, settings: dict[str, Any]
) -> tuple[Memo, dict[str, Sql], str | None]:
    """What the last run kept, if it is whole and was read as the source is to be read now. If not, also why."""
    stored = {each: catalog[table.name] for each, table in store._asdict().items() if catalog.has(table.name)}
    if "memo" not in stored:
        return Memo(settings), {}, None
    noted = [json.loads(text) for (text,) in engine.rows(sql("FROM $memo", memo=stored["memo"]))]
    unused = {table for column, table in pieces.CODED.items() if noted and column not in noted[0].get("types", ())}
    if noted and (changed := [each for each in settings if noted[0]["settings"].get(each) != settings[each]]):
        why = f"{changed[-1]} is not as in the last run"
    elif (
        len(noted) != 1
        or {*Store._fields} - unused - stored.keys()
        or engine.row(sql("SELECT count(*) FROM $pieces", pieces=stored["pieces"])) != (noted[0]["pieces"],)
    ):
        why = "some of what the last run kept has been deleted"
    else:
        return Memo.of_json(noted[0]), stored, None
    return Memo(settings), {}, why


def _why_all(arrival: Arrival, roles: Roles) -> str | None:
    """Why nothing that was stored could be used. A first `load` reads everything anyway."""
    if roles.keeps_all and not arrival.stored:
        return None
    if not arrival.why_all and arrival.plan.removed and len(arrival.plan.memo.parts) < 2 and not roles.date:
        return "it has changed, and has no --date by which to tell where"
    return arrival.why_all


def _check_some_are_left(plan: Plan, source: Source) -> None:
    held = plan.memo.totals()
    if held.lines == held.returned:
        raise returns.only_returns(source)
    items.check_keys(*held)


def _outcome(engine: DuckDB, arrival: Arrival, lines: Pieces, source: Source, *, is_all_read: bool) -> Outcome:
    plan, parts, hidden = arrival.plan, len(arrival.plan.memo.parts), sum(arrival.plan.memo.hidden.values())
    held, (new, removed) = plan.memo.totals(), (sum(it.lines for it in each) for each in (plan.added, plan.removed))
    query = sql("SELECT coalesce(sum(lines), 0) FROM $spellings WHERE item IS NULL", spellings=lines.spellings)
    noun = "day" if source.postgres else "file" if source.is_elsewhere else "part"
    read = f"Read {len(arrival.read):,} of {counted(parts, noun)}. " if parts > 1 else ""
    said = f"{read}Added {counted(new, 'line')}, reused {held.lines - new:,} and removed {removed:,}."
    return Outcome(
        rows_read=sum(plan.period.rows.values()) + hidden,
        rows_skipped=held.keyless,
        rows_without_item=engine.row(query)[0],
        rows_returned=held.returned + hidden,
        rows_reused=0 if is_all_read else plan.reused,
        last_day=plan.period.latest,
        remarks=[*plan.period.remarks(), said],
    )


def _stage(workspace: Workspace, schema: str, store: Store, arrival: Arrival, update: Update) -> None:
    lines, new = update.pieces, pieces.encoded(arrival.stored, arrival.added, update.dictionaries)
    count = arrival.added.pieces.rows if arrival.added else 0
    if arrival.stored:
        query = "SELECT count(*) FROM $pieces WHERE NOT $gone"
        count += workspace.engine.row(
            sql(query, pieces=arrival.stored["pieces"], gone=pieces.gone(update.plan.removed))
        )[0]
    noted = sql("SELECT $text AS memo", text=replace(update.plan.memo, pieces=count).as_json())
    workspace.stage(schema, store.memo, noted, is_shown=False)
    workspace.stage(schema, store.split, sql("FROM $split", split=lines.split))
    workspace.stage(schema, store.spellings, sql("FROM $spellings WHERE lines > 0", spellings=lines.spellings))
    if arrival.stored:
        workspace.stage_patch(schema, store.pieces, new, pieces.gone(update.plan.removed))
    else:
        workspace.stage(schema, store.pieces, new)
    for column, table in update.dictionaries.items():
        workspace.stage(schema, getattr(store, pieces.CODED[column]), sql("FROM $table", table=table))
