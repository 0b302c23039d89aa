"""The frequent itemsets, without a search of all the baskets.

One search, the base, stores every itemset that reaches a floor somewhat below the threshold. Each night then corrects
the stored counts. Any other itemset was below the floor, so it can be frequent only if the baskets that came since the
base have it often enough to span the margin. Those baskets are searched, and what they give that is not stored is
counted in all. When the margin is used up, the stored baskets are searched for a new base.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining import apriori, frequent, levels, totals
from pipeline.mining.frequent import Frequent, FrequentItemsets, Fresh, Problem
from pipeline.mining.guards.limits import ExplosionError, Limits
from pipeline.mining.incremental.schema import Counts
from pipeline.mining.layout import tails
from pipeline.mining.search import searching
from pipeline.sales.layout import lists
from pipeline.sales.stored.baskets import StoredBaskets
from pipeline.statements import Sql, load, sql, stacked
from pipeline.text import counted

_FLOOR = "(2 * min_count + 2) // 3"
# With --top, the threshold is not known in advance. The next night starts a little below where tonight's settled.
_START = "greatest(floors.min_count, settled.min_count * 7 // 8)"
# A base may have an itemset for so many lines. Correcting more would be no quicker than searching.
_LINES_PER_ITEMSET = 50


@dataclass(frozen=True)
class Base:
    # (itemset_id, item_ids, count, revenue, prefix_id, item_id, length)
    itemsets: WorkingTable
    # (group_key, floor, min_count). Every itemset that reaches `min_count` is among the itemsets.
    floors: WorkingTable
    # The last slice that was searched in full.
    last_slice: int


def incremental(stored: StoredBaskets, kept: Counts, problem: Problem) -> FrequentItemsets:
    """Few lines are as quick to search afresh, and stored counts do not tell which baskets hold the chosen items."""
    if problem.criteria.targets or stored.lines_after(0) < problem.tuning.lines_worth_a_margin:
        return frequent.fresh(problem)
    engine = problem.engine.local
    fresh = Fresh(engine, problem.searches(lambda: _lowered(engine, problem.floors, "lowest")))
    return Incremental(problem, stored, kept, fresh, _carried(problem, stored, kept))


@dataclass(frozen=True)
class Incremental:
    """The itemsets of a base where it reaches low enough, and else those of a fresh search."""

    problem: Problem
    stored: StoredBaskets
    kept: Counts
    fresh: Fresh
    # The last run's, brought up to date. None if there was none, or its margin is used up.
    carried: Base | None

    @property
    def first_guess(self) -> WorkingTable | None:
        return self.carried.floors if self.carried else None

    def trial(self, thresholds: WorkingTable, limits: Limits) -> Frequent:
        base = self._covering(thresholds)
        return self._from_base(base, thresholds, limits) if base else self.fresh.trial(thresholds, limits)

    def final(self, thresholds: WorkingTable, limits: Limits, last_trial: Sequence[WorkingTable] | None) -> Frequent:
        engine, kept, catalog = self.problem.engine.local, self.kept, self.stored.update.catalog
        query = (
            "SELECT group_key, $start AS min_count FROM $floors AS floors JOIN $settled AS settled USING (group_key)"
        )
        start = engine.create("starts", sql(query, start=Sql(_START), floors=self.problem.floors, settled=thresholds))
        if base := self._covering(thresholds):
            return self._kept(base, start, thresholds, limits)
        if self.stored.changes and not self.stored.changes.lines.rows and _has_base(self.stored, kept):
            # The sales are the same, so someone is trying a threshold. The stored base may serve the nights again.
            as_before = {each: sql("FROM $all", all=catalog[each.name]) for each in (kept.itemsets, kept.floors)}
            return replace(self.fresh.final(thresholds, limits, last_trial), to_keep=as_before)
        terms = repr(replace(self.problem.criteria, min_confidence=0, min_lift=None))
        if not self._was_too_large(terms):
            try:
                base = self._new_base(start)
            except ExplosionError:
                last_trial = None  # The attempt has replaced its levels.
        if base:
            return self._kept(base, start, thresholds, limits)
        note = {kept.floors: sql("SELECT $terms AS too_large_for", terms=terms)}
        return replace(self.fresh.final(thresholds, limits, last_trial), to_keep=note)

    def _covering(self, thresholds: WorkingTable) -> Base | None:
        """The carried base, if it has every itemset that reaches these thresholds."""
        query = "SELECT 1 FROM $least AS least JOIN $own AS own USING (group_key) WHERE least.min_count < own.min_count"
        if self.carried and not self.problem.engine.rows(sql(query, least=thresholds, own=self.carried.floors)):
            return self.carried
        return None

    def _from_base(self, base: Base, thresholds: WorkingTable, limits: Limits) -> Frequent:
        """What Apriori would find."""
        engine, search = self.problem.engine.local, self.fresh.search_at(thresholds)
        found = [engine.create("level_1", levels.frequent_items(search))]
        while True:
            limits.check_found(engine, search, found)
            query = load("mining/incremental/level", tree=base.itemsets, items=search.items, k=len(found) + 1)
            if not (level := engine.create(f"level_{len(found) + 1}", query)).rows:
                break
            found.append(level)
        query = sql("SELECT itemset_id, revenue FROM $all", all=base.itemsets)
        return Frequent(search, found, engine.view("revenues", query) if self.stored.baskets.roles.amount else None)

    def _kept(self, base: Base, start: WorkingTable, thresholds: WorkingTable, limits: Limits) -> Frequent:
        """The base's itemsets, with the base itself for the next run."""
        values = {"base": base.last_slice, "max_length": self.problem.criteria.max_length}
        to_keep = {
            self.kept.floors: load("mining/incremental/kept_floors", floors=base.floors, starts=start, **values),
            self.kept.itemsets: sql("SELECT itemset_id, item_ids, count, revenue FROM $all", all=base.itemsets),
        }
        return replace(self._from_base(base, thresholds, limits), to_keep=to_keep)

    def _was_too_large(self, terms: str) -> bool:
        """Whether the last run gave up a base for these same criteria."""
        catalog, floors = self.stored.update.catalog, self.kept.floors.name
        if not self.stored.update.pieces.touched or catalog.has(self.kept.itemsets.name) or not catalog.has(floors):
            return False
        return self.problem.engine.rows(sql("FROM $floors LIMIT 1", floors=catalog[floors])) == [(terms,)]

    def _new_base(self, start: WorkingTable) -> Base:
        engine, stored = self.problem.engine.local, self.stored
        search = self.fresh.search_at(_lowered(engine, start, "lowered"))
        found = apriori.frequent_itemsets(engine, search, _bounded(self.problem, stored))
        listed = _listed(found)
        if stored.baskets.roles.amount:
            listed = _totalled(engine, "base_totals", engine.create("base_itemsets", listed), stored)
        itemsets = _tree(engine, "base_tree", listed, stored)
        query = sql("SELECT group_key, $floor AS floor, min_count FROM $start", floor=Sql(_FLOOR), start=start)
        return Base(itemsets, engine.create("margin_floors", query), stored.last_slice)


def _has_base(stored: StoredBaskets, kept: Counts) -> bool:
    return all(stored.update.catalog.has(each.name) for each in (kept.itemsets, kept.floors))


def _lowered(engine: DuckDB, thresholds: WorkingTable, table: str) -> WorkingTable:
    return engine.create(
        table, sql("SELECT group_key, $floor AS min_count FROM $all", floor=Sql(_FLOOR), all=thresholds)
    )


def _carried(problem: Problem, stored: StoredBaskets, kept: Counts) -> Base | None:
    """The last run's base, corrected by the baskets that changed, if its margin allows."""
    engine, criteria, catalog = problem.engine.local, problem.criteria, stored.update.catalog
    if not (stored.changes and _has_base(stored, kept)):
        return None
    with engine.progress.step("margin") as step, engine.progress.hushed():
        step.detail = "used up, so the stored baskets are searched again"
        old_floors = catalog[kept.floors.name]
        last_slice, max_length = engine.row(sql("SELECT base, max_length FROM $all LIMIT 1", all=old_floors))
        start = sql("stored.min_count" if criteria.top else "0")
        query = load("mining/incremental/tonights_floors", wanted=problem.floors, stored=old_floors, start=start)
        floors, recent_lines = engine.create("margin_floors", query), stored.lines_after(last_slice)
        if (
            max_length != criteria.max_length
            or recent_lines > problem.tuning.recent_share * stored.lines_after(0)
            or engine.rows(sql("SELECT 1 FROM $floors WHERE min_count < floor LIMIT 1", floors=floors))
        ):
            return None
        tables = {"stored": catalog[kept.itemsets.name], "renumbering": stored.changes.renumbering}
        corrected = _corrected(engine, load("mining/incremental/renumbered_itemsets", **tables), stored.changes.lines)
        base = Base(_tree(engine, "corrected_tree", corrected, stored), floors, last_slice)
        try:
            risen = _risen(problem, stored, base) if recent_lines else None
        except ExplosionError:
            return None
        more = f", and {risen.rows - base.itemsets.rows:,} new ones counted in all the baskets" if risen else ""
        step.detail = f"{counted(base.itemsets.rows, 'itemset')} corrected{more}"
        return replace(base, itemsets=risen or base.itemsets)


def _risen(problem: Problem, stored: StoredBaskets, base: Base) -> WorkingTable | None:
    """The base's itemsets, with any others that may have become frequent. None if there are no others."""
    engine = problem.engine.local
    if not (suspects := _suspects(problem, stored, base)):
        return None
    counted_in_all = _totalled(engine, "counted_tree", suspects, stored)
    widened = load("mining/incremental/widened", stored=base.itemsets, counted=counted_in_all)
    return _tree(engine, "widened_tree", widened, stored)


def _suspects(problem: Problem, stored: StoredBaskets, base: Base) -> WorkingTable | None:
    """The itemsets that are not in the base, but in enough recent baskets to span the margin."""
    engine, codes = problem.engine.local, stored.baskets.numbering.codes
    recent = engine.create("recent_pieces", stored.pieces_after(base.last_slice))
    slack = engine.create(
        "slack", sql("SELECT group_key, min_count - floor + 1 AS min_count FROM $all", all=base.floors)
    )
    tables = {"pieces": recent, "codes": codes, "items": problem.targets.items, "floors": base.floors}
    items = engine.create("recent_items", load("mining/incremental/recent_items", slack=slack, **tables))
    if items.rows < 2:
        return None
    query = load("mining/incremental/recent_lines", items=items, pieces=recent, codes=codes)
    held = engine.spread(lists.in_sql(engine, "recent_baskets", query, stored.lines_after(base.last_slice)))
    laid_out = tails.of_baskets(engine, held, items, slack, problem.tuning)
    search = searching(engine, lambda: laid_out, items, slack, relatives=problem.relatives, tuning=problem.tuning)
    found = apriori.frequent_itemsets(engine, search, _bounded(problem, stored))
    query = load("mining/incremental/suspects", risen=sql("($all)", all=_listed(found)), stored=base.itemsets)
    suspects = engine.create("suspects", query) if len(found) > 1 else None
    return suspects if suspects and suspects.rows else None


def _bounded(problem: Problem, stored: StoredBaskets) -> Limits:
    most = max(problem.tuning.margin_itemsets, stored.lines_after(0) // _LINES_PER_ITEMSET)
    return replace(problem.limits, max_itemsets=min(problem.limits.max_itemsets, most))


def _tree(engine: DuckDB, table: str, itemsets: Sql, stored: StoredBaskets) -> WorkingTable:
    last_item = stored.baskets.numbering.names.rows
    return engine.create(table, load("mining/incremental/tree", itemsets=itemsets, last_item=last_item))


def _totalled(engine: DuckDB, table: str, itemsets: WorkingTable, stored: StoredBaskets) -> Sql:
    """(item_ids, count, revenue), in all the stored baskets."""
    lines = engine.create(
        "lines_of_items", stored.lines_of(engine, sql("SELECT unnest(item_ids) FROM $all", all=itemsets))
    )
    asked = sql("SELECT item_ids FROM $all", all=itemsets)
    found = totals.of_itemsets(engine, table, lines, asked, totals.Measures(baskets=True, revenue=True))
    engine.drop(lines)
    return sql("SELECT item_ids, baskets AS count, revenue FROM $found", found=found)


def _corrected(engine: DuckDB, itemsets: Sql, changed: WorkingTable) -> Sql:
    """(item_ids, count, revenue), less the changed baskets as they were, and plus those baskets as they are."""
    if not changed.rows:
        return itemsets
    old = engine.create("old_itemsets", sql("SELECT row_number() OVER () AS old_id, * FROM (\n$all\n)", all=itemsets))
    asked = sql("SELECT old_id, item_ids FROM $old", old=old)
    by_sign = totals.of_itemsets(
        engine, "corrections", changed, asked, totals.Measures(baskets=True, revenue=True, unit="sign")
    )
    return load("mining/incremental/corrected_itemsets", itemsets=old, totals=by_sign)


def _listed(found: Sequence[WorkingTable]) -> Sql:
    larger = stacked(sql("SELECT * FROM $level", level=each) for each in found)
    return load("mining/incremental/listed_itemsets", first=found[0], larger=larger)
