"""The frequent itemsets, without a search of all the baskets.

One search, the base, stores every itemset that reaches a floor somewhat below the threshold. Each night then corrects
the stored counts. Any other itemset was below the floor, so it can be frequent only if the baskets that came since the
base have it often enough to span the margin. Those baskets are searched, and what they give that is not stored is
counted in all. When the margin is used up, the stored baskets are searched for a new base.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pipeline.engines import Made, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.mining import apriori, levels
from pipeline.mining.guards.limits import ExplosionError, Limits
from pipeline.mining.incremental import pieces
from pipeline.mining.incremental.night import Night
from pipeline.mining.layout import lists, tails
from pipeline.mining.search import Criteria, Search, Tuning, searching
from pipeline.mining.variants import revenue
from pipeline.statements import Sql, load, sql, stacked
from pipeline.text import counted

_FLOOR = "(2 * min_count + 2) // 3"
# With --top, the threshold is not known in advance. The next night starts a little below where tonight's settled.
_START = "greatest(floors.min_count, settled.min_count * 7 // 8)"
# A base may have an itemset for so many lines. Correcting more would be no quicker than searching.
_LINES_PER_ITEMSET = 50


@dataclass
class Margin:
    engine: DuckDB
    night: Night
    criteria: Criteria
    limits: Limits
    relatives: Made | None
    tuning: Tuning
    # Once known: (itemset_id, item_ids, count, revenue, prefix_id, item_id, length), and (group_key, floor, min_count).
    # Every itemset that reaches `min_count` is among them.
    itemsets: Made | None = None
    floors: Made | None = None
    # The last slice that the base had.
    base: int = 0

    @staticmethod
    def is_worthwhile(night: Night, criteria: Criteria, tuning: Tuning) -> bool:
        return not criteria.targets and night.memo.lines_after(0) >= tuning.lines_worth_a_margin

    def lowered(self, least: Made, table: str) -> Made:
        query = sql("SELECT group_key, $floor AS min_count FROM $least", floor=Sql(_FLOOR), least=least)
        return self.engine.create(table, query)

    def carry(self, wanted: Made) -> None:
        """Bring the last run's itemsets up to tonight, if its margin allows."""
        engine, night, stored = self.engine, self.night, self.night.stored
        if not (night.changes and "itemsets" in stored and "floors" in stored):
            return
        with engine.progress.step("margin") as step, engine.progress.hushed():
            step.detail = "used up, so the stored baskets are searched again"
            base, max_length = engine.row(sql("SELECT base, max_length FROM $all LIMIT 1", all=stored["floors"]))
            start = sql("stored.min_count" if self.criteria.top else "0")
            query = load("mining/incremental/tonights_floors", wanted=wanted, stored=stored["floors"], start=start)
            floors = engine.create("margin_floors", query)
            if (
                max_length != self.criteria.max_length
                or night.memo.lines_after(base) > self.tuning.recent_share * night.memo.lines_after(0)
                or engine.rows(sql("SELECT 1 FROM $floors WHERE min_count < floor LIMIT 1", floors=floors))
            ):
                return
            tables = {"stored": stored["itemsets"], "renumbering": night.changes.renumbering}
            tree = self._tree("stored_tree", load("mining/incremental/renumbered_itemsets", **tables))
            total = sql("sum(sign(basket)) AS count, sum(sign(basket) * amount) AS revenue")
            itemsets = self._totalled("corrected_tree", tree, night.changes.lines, total)
            try:
                risen = self._risen(floors, base, itemsets) if night.memo.lines_after(base) else None
            except ExplosionError:
                return
            self.itemsets, self.floors, self.base = risen or itemsets, floors, base
            more = f", and {risen.rows - itemsets.rows:,} new ones counted in all the baskets" if risen else ""
            step.detail = f"{counted(itemsets.rows, 'itemset')} corrected{more}"

    def covers(self, least: Made) -> bool:
        query = "SELECT 1 FROM $least AS least JOIN $own AS own USING (group_key) WHERE least.min_count < own.min_count"
        return bool(self.floors) and not self.engine.rows(sql(query, least=least, own=self.floors))

    def secure(self, floors: Made, settled: Made, search: Callable[[Made], Search]) -> bool:
        """Have the itemsets for these thresholds, by a new base if need be, and keep them for the next run.

        False if there are none, and nothing was searched.
        """
        engine, terms = self.engine, repr(replace(self.criteria, min_confidence=0, min_lift=None))
        query = (
            "SELECT group_key, $start AS min_count FROM $floors AS floors JOIN $settled AS settled USING (group_key)"
        )
        start = engine.create("starts", sql(query, start=Sql(_START), floors=floors, settled=settled))
        if not self.covers(settled):
            self.itemsets = self.floors = None
            if self.night.is_as_before and (kept := {"itemsets", "floors"}) <= self.night.stored.keys():
                # Someone is trying a threshold. The base that the nights have been using may serve again.
                self.night.to_keep.update({each: sql("FROM $all", all=self.night.stored[each]) for each in kept})
                return False
            self.night.to_keep["floors"] = sql("SELECT $terms AS too_large_for", terms=terms)
            if self._was_too_large(terms):
                return False
            try:
                self._rebase(start, search(self.lowered(start, "lowered")))
            except ExplosionError:
                return True
        values = {"base": self.base, "max_length": self.criteria.max_length, "floors": self.floors, "starts": start}
        self.night.to_keep["floors"] = load("mining/incremental/kept_floors", **values)
        self.night.to_keep["itemsets"] = sql("SELECT itemset_id, item_ids, count, revenue FROM $all", all=self.itemsets)
        return True

    def levels(self, search: Search, limits: Limits) -> list[Made]:
        """What Apriori would find, for thresholds that are covered."""
        found = [self.engine.create("level_1", levels.frequent_items(search))]
        while True:
            limits.check_found(self.engine, search, found)
            query = load("mining/incremental/level", tree=self.itemsets, items=search.items, k=len(found) + 1)
            if not (level := self.engine.create(f"level_{len(found) + 1}", query)).rows:
                return found
            found.append(level)

    def _was_too_large(self, terms: str) -> bool:
        stored = self.night.stored
        if "itemsets" in stored or "floors" not in stored:
            return False
        return self.engine.rows(sql("FROM $floors LIMIT 1", floors=stored["floors"])) == [(terms,)]

    def _rebase(self, start: Made, search: Search) -> None:
        found = apriori.frequent_itemsets(self.engine, search, self._bounded())
        itemsets = self._tree("base_tree", _listed(found))
        if self.night.lines.payments and self.night.memo.settings["--amount"]:
            total = sql("0 AS count, sum(amount) AS revenue")
            itemsets = self._totalled("paid_tree", itemsets, self._lines_of(itemsets), total)
        query = sql("SELECT group_key, $floor AS floor, min_count FROM $start", floor=Sql(_FLOOR), start=start)
        self.itemsets, self.floors = itemsets, self.engine.create("margin_floors", query)
        self.base = self.night.memo.last_number

    def _risen(self, floors: Made, base: int, stored: Made) -> Made | None:
        """The stored itemsets, with any others that may have become frequent. None if there are no others."""
        engine, lines = self.engine, self.night.lines
        query = load("mining/incremental/recent_pieces", pieces=lines.pieces, split=lines.split, base=base)
        recent = engine.create("recent_pieces", query)
        suspects = self._suspects(recent, floors, sql("min_count - floor + 1"), base, stored)
        if not suspects:
            return None
        total = sql("count(*) AS count, sum(amount) AS revenue")
        exact = self._totalled("counted_tree", suspects, self._lines_of(suspects), total)
        return self._tree("widened_tree", load("mining/incremental/widened", stored=stored, counted=exact))

    def _suspects(self, recent: Made, floors: Made, least: Sql, base: int, stored: Made) -> Made | None:
        """The itemsets that so many recent baskets have, and that are not stored, with their prefixes."""
        engine, night = self.engine, self.night
        slack = engine.create("slack", sql("SELECT group_key, $n AS min_count FROM $all", n=least, all=floors))
        tables = {"pieces": recent, "codes": night.numbering.codes, "items": night.items, "floors": floors}
        items = engine.create("recent_items", load("mining/incremental/recent_items", slack=slack, **tables))
        if items.rows < 2:
            return None
        query = load("mining/incremental/recent_lines", items=items, pieces=recent, codes=night.numbering.codes)
        held = engine.spread(lists.in_sql(engine, "recent_baskets", query, night.memo.lines_after(base)))
        laid_out = tails.of_baskets(engine, held, items, slack, self.tuning)
        search = searching(engine, lambda: laid_out, items, slack, relatives=self.relatives, tuning=self.tuning)
        found = apriori.frequent_itemsets(engine, search, self._bounded())
        query = load("mining/incremental/suspects", risen=sql("($all)", all=_listed(found)), stored=stored)
        tree = self._tree("suspect_tree", query) if len(found) > 1 else None
        return tree if tree and tree.rows else None

    def _bounded(self) -> Limits:
        most = max(self.tuning.margin_itemsets, self.night.memo.lines_after(0) // _LINES_PER_ITEMSET)
        return replace(self.limits, max_itemsets=min(self.limits.max_itemsets, most))

    def _tree(self, table: str, itemsets: Sql) -> Made:
        query = load("mining/incremental/tree", itemsets=itemsets, last_item=self.night.numbering.names.rows)
        return self.engine.create(table, query)

    def _lines_of(self, itemsets: Made) -> Made:
        lines = pieces.as_lines(self.night.lines.pieces, self.night.lines.payments)
        query = load(
            "mining/incremental/lines_of_items", lines=lines, codes=self.night.numbering.codes, itemsets=itemsets
        )
        return self.engine.create("lines_of_items", query)

    def _totalled(self, table: str, tree: Made, lines: Made, total: Sql) -> Made:
        """The itemsets, with `total` over the baskets of these lines added to their count and revenue."""
        (longest,) = self.engine.row(sql("SELECT max(length) FROM $tree", tree=tree))
        if not (longest and lines.rows):
            return tree
        by_length = [sql("(SELECT * FROM $tree WHERE length = $k)", tree=tree, k=k) for k in range(2, longest + 1)]
        totals = create_in_parts(self.engine, "totals", revenue.totals(self.engine, lines, by_length, total))
        return self.engine.create(table, load("mining/incremental/totalled_itemsets", tree=tree, totals=totals))


def _listed(found: Sequence[Made]) -> Sql:
    larger = stacked(sql("SELECT * FROM $level", level=each) for each in found)
    return load("mining/incremental/listed_itemsets", first=found[0], larger=larger)
