"""A night's work: read what is new, correct the stored counts by the baskets that changed, and keep them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pipeline.engines import Made
from pipeline.engines.duck import DuckDB
from pipeline.mining import baskets, chance, output, schema
from pipeline.mining.baskets import Numbering
from pipeline.mining.incremental import pieces, soundness
from pipeline.mining.incremental.memo import Memo, Plan
from pipeline.mining.incremental.pieces import Pieces
from pipeline.mining.incremental.reading import Arrival, Reader
from pipeline.mining.incremental.schema import Kept
from pipeline.mining.layout import lists
from pipeline.mining.search import Tuning
from pipeline.mining.sold import Sold, categories_of
from pipeline.mining.variants import revenue
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales.lines import Keys
from pipeline.sales.roles import Sales
from pipeline.sources import returns
from pipeline.sources.source import Source
from pipeline.statements import Sql, load, name, sql
from pipeline.text import counted


@dataclass(frozen=True)
class Changes:
    # (basket, sign, group_key, size, band, item_id, amount), for the baskets that gained or lost lines.
    lines: Made
    # (old_id, item_id), for every item of the last run.
    renumbering: Made


@dataclass(frozen=True)
class Night(Sold):
    kept: Kept
    memo: Memo
    lines: Pieces
    # The last run's tables, by their names in `schema.Kept`.
    stored: Mapping[str, Sql]
    # None if the counts were not corrected, but made afresh.
    changes: Changes | None
    # The queries whose rows are kept for the next run, by those names too.
    to_keep: dict[str, Sql]

    @property
    def is_as_before(self) -> bool:
        """Whether the baskets, and the items' numbers, are those of the last run."""
        return bool(self.changes and not self.changes.lines.rows)

    def stage_transactions(self, workspace: Workspace, analysis: str) -> None:
        tables = {each: name(analysis, getattr(self.kept, each).name) for each in ("pieces", "split", "spellings")}
        query = sql("(\n$baskets\n) AS baskets", baskets=load("mining/incremental/stored_baskets", **tables))
        workspace.stage_view(analysis, schema.TRANSACTIONS, output.transactions(self.keys, query), is_over_a_patch=True)


@contextmanager
def updated(
    workspace: Workspace, kept: Kept, source: Source, columns: Sales, hierarchy: Made | None, tuning: Tuning
) -> Iterator[Night]:
    """The stored tables can be read until the block ends. What the next run needs is then staged."""
    engine, analysis = workspace.engine, source.schema
    with workspace.reading(analysis) as catalog:
        memo, stored = _recalled(engine, catalog, kept, soundness.settings(engine, source, columns))
        arrival = Reader(workspace, source, columns, tuning, memo, stored).arrival()
        outcome = _outcome(engine, arrival, source, columns)
        with workspace.progress.step("baskets") as step:
            night = _night(engine, kept, arrival, outcome, columns, hierarchy, tuning)
            step.detail = outcome.remarks[-1]
        yield night
        with workspace.progress.step("keep"):
            (count,) = engine.row(sql("SELECT count(*) FROM $pieces", pieces=night.lines.pieces))
            noted = sql("SELECT $text AS memo", text=replace(night.memo, pieces=count).as_json())
            workspace.stage(analysis, kept.memo, noted, is_shown=False)
            for table, query in night.to_keep.items():
                workspace.stage(analysis, getattr(kept, table), query)
            pieces.stage(workspace, analysis, kept, arrival.stored, arrival.added, arrival.plan.removed)


def _recalled(engine: DuckDB, catalog: Catalog, kept: Kept, settings: dict[str, Any]) -> tuple[Memo, dict[str, Sql]]:
    """What the last run kept, if it is whole and was read as tonight's source is to be."""
    stored = {each: catalog[table.name] for each, table in kept._asdict().items() if catalog.has(table.name)}
    if "memo" not in stored:
        return Memo(settings), {}
    noted = [json.loads(text) for (text,) in engine.rows(sql("FROM $memo", memo=stored["memo"]))]
    optional = {"itemsets", "floors", *["payments"] * (not settings["--amount"] and not settings["--customer"])}
    if noted and (changed := [each for each in settings if noted[0]["settings"].get(each) != settings[each]]):
        why = f"{changed[-1]} is not as in the last run"
    elif (
        len(noted) != 1
        or {*Kept._fields} - optional - stored.keys()
        or engine.row(sql("SELECT count(*) FROM $pieces", pieces=stored["pieces"])) != (noted[0]["pieces"],)
    ):
        why = "some of what the last run kept has been deleted"
    else:
        return Memo.of_json(noted[0]), stored
    engine.progress.notice(f"--incremental starts afresh, since {why}.")
    return Memo(settings), {}


def _outcome(engine: DuckDB, arrival: Arrival, source: Source, columns: Sales) -> Outcome:
    """So far, `rows_without_item` has every line that is in a basket."""
    plan, parts, hidden = arrival.plan, len(arrival.plan.memo.parts), sum(arrival.plan.memo.hidden.values())
    held = [each for each in plan.memo.slices if each.number]
    lines, keyless, returned = (sum(getattr(each, of) for each in held) for of in ("lines", "keyless", "returned"))
    if lines == returned:
        raise returns.only_returns(source)
    baskets.check_keys(lines, returned, keyless)
    new, removed = (sum(each.lines for each in slices) for slices in (plan.added, plan.removed))
    why_all = arrival.why_all
    if removed and parts < 2 and not columns.date:
        why_all = why_all or "it has changed, and has no --date by which to tell where"
    if why_all:
        engine.progress.notice(f"--incremental reads the whole source, since {why_all}.")
    read = f"Read {len(arrival.read):,} of {counted(parts, 'day' if source.postgres else 'file')}. " * (parts > 1)
    said = f"{read}Added {counted(new, 'line')}, reused {lines - new:,} and removed {removed:,}."
    return Outcome(
        rows_read=sum(plan.period.rows.values()) + hidden,
        rows_skipped=keyless,
        rows_without_item=lines - keyless - returned,
        rows_returned=returned + hidden,
        rows_reused=0 if why_all else plan.reused,
        last_day=plan.period.latest,
        remarks=[*plan.period.remarks(), said],
    )


def _night(
    engine: DuckDB,
    kept: Kept,
    arrival: Arrival,
    outcome: Outcome,
    columns: Sales,
    hierarchy: Made | None,
    tuning: Tuning,
) -> Night:
    plan, stored, changes = arrival.plan, arrival.stored, None
    output.check_names(keys := Keys(plan.memo.keys, plan.memo.by))
    if stored:
        lines = pieces.changed(engine, stored, arrival.added, plan.removed, arrival.near or ())
    else:
        assert arrival.added
        lines = pieces.first(engine, arrival.added)
    (with_item,) = engine.row(sql("SELECT coalesce(sum(lines), 0) FROM $all", all=lines.spellings))
    outcome.rows_without_item -= with_item
    numbering = baskets.numbered(engine, lines.spellings, columns.exclude, hierarchy, fewest_lines=0)
    related = hierarchy and engine.row(load("mining/incremental/related_groups", hierarchy=hierarchy))
    grouping = str((sorted(columns.exclude), related))
    if stored and grouping == plan.memo.grouping and _is_slight(plan, tuning):
        changes = _changes(engine, stored, lines, keys, numbering, has_hierarchy=bool(hierarchy))
    whole = cache(lambda: lists.recoded(engine, lines.pieces, lines.split, numbering.codes, with_item, tuning))
    tallies = (
        _corrected(engine, stored, changes) if changes else baskets.tally(engine, whole(), keys, numbering, columns)
    )
    (outcome.baskets,) = engine.row(sql("SELECT CAST(sum(baskets) AS BIGINT) FROM $bands", bands=tallies.bands))
    sold = sql("SELECT spelling, tidy_category AS category, lines FROM $all WHERE lines > 0", all=lines.spellings)
    return Night(
        keys=keys,
        items=baskets.count_items(engine, numbering, tallies),
        tallies=tallies,
        baskets=whole,
        amounts=lines.payments and engine.view("amounts", revenue.by_item(lines.payments, numbering.codes, columns)),
        categories=categories_of(engine, sold, sql("category"), numbering) if columns.category else None,
        bands=(),
        outcome=outcome,
        kept=kept,
        memo=replace(plan.memo, grouping=grouping),
        numbering=numbering,
        lines=lines,
        stored=stored,
        changes=changes,
        to_keep={
            "split": sql("FROM $split", split=lines.split),
            "spellings": load("mining/incremental/kept_spellings", spellings=lines.spellings, codes=numbering.codes),
            "names": sql("SELECT item_id, group_key, item FROM $names WHERE lines > 0", names=numbering.names),
            "size_bands": sql("FROM $bands", bands=tallies.bands),
            "band_counts": sql("FROM $counts", counts=tallies.items),
        },
    )


def _is_slight(plan: Plan, tuning: Tuning) -> bool:
    """Whether correcting the counts is less work than making them afresh."""
    changed = sum(each.lines for each in (*plan.added, *plan.removed))
    return changed <= tuning.changed_share * plan.memo.lines_after(0)


def _changes(
    engine: DuckDB, stored: Mapping[str, Sql], lines: Pieces, keys: Keys, numbering: Numbering, *, has_hierarchy: bool
) -> Changes | None:
    """None if a stored line now stands for other items, since the hierarchy has changed."""
    query = load("mining/incremental/renumbering", old=stored["names"], names=numbering.names)
    renumbering = engine.create("renumbering", query)
    tables = {"known": stored["spellings"], "renumbering": renumbering, "codes": numbering.codes}
    if has_hierarchy and engine.rows(load("mining/incremental/regrouped", **tables)):
        return None
    values = {"group": keys.group("basket_key"), "band": chance.band(sql("size"))}
    query = load("mining/incremental/changed_lines", lines=lines.touched, codes=numbering.codes, **values)
    return Changes(engine.create("changed_lines", query), renumbering)


def _corrected(engine: DuckDB, stored: Mapping[str, Sql], changes: Changes) -> chance.Tallies:
    tables = {"changed": changes.lines, "renumbering": changes.renumbering}
    return chance.Tallies(
        engine.create("size_bands", load("mining/incremental/size_bands", stored=stored["size_bands"], **tables)),
        engine.create("band_counts", load("mining/incremental/band_counts", stored=stored["band_counts"], **tables)),
    )
