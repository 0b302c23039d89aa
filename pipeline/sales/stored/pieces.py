"""Works out what a line store becomes when a delta is applied to it. Nothing is written here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.sales.roles import BASKET_COLUMNS
from pipeline.sales.stored.encoding import NewPieces
from pipeline.sales.stored.manifest import PartitionPlan
from pipeline.statements import Hint, Sql, joined, load, name, sql, stacked


@dataclass(frozen=True)
class OldStore:
    """The tables of a `LineStore`, as the last run left them."""

    pieces: Sql
    split: Sql
    spellings: Sql
    # By column, for those of `customer` and `store` that the pieces have.
    dictionaries: Mapping[str, Sql]

    @property
    def decoded_pieces(self) -> Sql:
        """The pieces, with customers and stores as values."""
        query = translate(sql("SELECT * FROM $pieces", pieces=self.pieces), self.dictionaries, "code", "value")
        return sql("($query)", query=query)


@dataclass(frozen=True)
class Delta:
    """What a run adds to the line store and removes from it, and what it had to read to find that out."""

    plan: PartitionPlan
    # None on a first run, or if the stored lines are of no more use.
    old: OldStore | None
    # None if no partition is added.
    new: NewPieces | None
    parts_read: tuple[str, ...] = ()
    # The reason for reading even the parts that had not changed, if there was one.
    why_all_read: str | None = None
    # By id, each partition that stays but has a piece of a touched basket, with how many of the new baskets it shares.
    overlaps: Mapping[int, int] = field(default_factory=dict)

    @property
    def new_pieces(self) -> Sql:
        """A query for the added pieces. If there are none, it still has their columns."""
        if self.new:
            return sql("SELECT * FROM $new", new=self.new.table)
        assert self.old
        return sql("SELECT * FROM $old WHERE false", old=self.old.decoded_pieces)

    @property
    def is_removed(self) -> Sql:
        """SQL for whether a stored piece is removed."""
        return _in_partitions(each.id for each in self.plan.removed)


@dataclass(frozen=True)
class Pieces:
    """The tables of a `LineStore`, as they will be once the delta has been applied."""

    # The pieces themselves, with customers and stores as values.
    table: WorkingTable
    split: WorkingTable
    # The spellings that have just lost their last line are still here, with `lines` 0.
    spellings: WorkingTable
    # The touched pieces, with `was_stored`, `is_stored`, and their difference as `change`. None on a first run.
    touched: WorkingTable | None = None


def apply_delta(engine: DuckDB, delta: Delta) -> Pieces:
    """Work out the resulting pieces, split baskets and spellings. Of the old pieces, only the touched are read."""
    old, new = delta.old, delta.new
    if not old:
        assert new
        return Pieces(new.table, engine.create("split", _split_baskets(new.maybe_split)), new.spellings)
    query = "FROM $old WHERE NOT $is_removed UNION ALL $new"
    pieces = sql(query, old=old.decoded_pieces, is_removed=delta.is_removed, new=delta.new_pieces)
    touched = engine.create("touched_pieces", _touched_pieces(delta, old, _in_partitions(delta.overlaps)))
    touched_split = _split_baskets(sql("(FROM $touched WHERE is_stored)", touched=touched))
    other_split = sql("FROM $split ANTI JOIN $touched USING (basket_key)", split=old.split, touched=touched)
    added = new.spellings if new else sql("(FROM $known LIMIT 0)", known=old.spellings)
    spellings = load("sales/stored/spellings", known=old.spellings, added=added, touched=touched)
    return Pieces(
        table=engine.view("all_pieces", pieces),
        split=engine.create("split", stacked([touched_split, other_split])),
        spellings=engine.create("spellings", spellings),
        touched=touched,
    )


def find_overlaps(engine: DuckDB, delta: Delta) -> dict[int, int]:
    if not (delta.old and (delta.new or delta.plan.removed)):
        return {}
    tables = {"old": delta.old.pieces, "split": delta.old.split, "new": delta.new_pieces}
    return dict(engine.rows(load("sales/stored/overlaps", is_removed=delta.is_removed, **tables)))


def has_suspect_baskets(engine: DuckDB, delta: Delta) -> bool:
    """Say whether the full check of the baskets could refuse any that has a new piece. This reads no source."""
    assert delta.new
    pieces, maybe_split, columns = delta.new.table, delta.new.maybe_split, delta.plan.manifest.types
    if delta.old:
        touched = _touched_pieces(delta, delta.old, sql("NOT $is_removed", is_removed=delta.is_removed))
        pieces = engine.create("changed_baskets", sql("SELECT * FROM ($touched) WHERE is_stored", touched=touched))
        maybe_split = sql("($split)", split=_split_baskets(pieces))
    attributes = [name(each) for each in BASKET_COLUMNS if each in columns]
    differ = joined(" OR ", (sql("min($x) < max($x)", x=each) for each in attributes)) or sql("false")
    reused_key = """SELECT 1 FROM $pieces WHERE basket_key IN (SELECT basket_key FROM $maybe_split)
        GROUP BY basket_key HAVING $differ LIMIT 1"""
    if engine.rows(sql(reused_key, pieces=pieces, maybe_split=maybe_split, differ=differ)):
        return True
    query = load("sales/stored/repeats_totals", pieces=pieces, maybe_split=maybe_split)
    return "amount" in columns and bool(engine.row(query)[0])


def update_dictionary(engine: DuckDB, delta: Delta, column: str) -> WorkingTable:
    """Create the new (code, value) for `customer` or `store`. A value whose last line has gone is forgotten."""
    names = {"column": name(column), "new": sql("($new)", new=delta.new_pieces)}
    known, is_still_used = sql("(SELECT 0 AS code, $column AS value FROM $new WHERE false)", **names), sql("true")
    if delta.old:
        known = delta.old.dictionaries[column]
    if delta.old and delta.plan.removed:
        test = "code IN (SELECT $column FROM $old WHERE NOT $is_removed) OR value IN (SELECT $column FROM $new)"
        is_still_used = sql(test, old=delta.old.pieces, is_removed=delta.is_removed, **names)
    query = load("sales/stored/dictionary", known=known, is_still_used=is_still_used, **names)
    return engine.create(f"{column}_dictionary", query)


def translate(
    pieces: Sql, dictionaries: Mapping[str, Sql], old: Literal["code", "value"], new: Literal["code", "value"]
) -> Sql:
    """Change each dictionary's column of a query for pieces from codes to values, or from values to codes."""
    query = """SELECT pieces.* REPLACE (dictionary.$new AS $column)
        FROM ($pieces) AS pieces LEFT JOIN $dictionary AS dictionary ON dictionary.$old = pieces.$column"""
    for column, dictionary in dictionaries.items():
        names = {"column": name(column), "old": name(old), "new": name(new)}
        # The pieces must stream past the smaller table.
        pieces = sql(query, pieces=pieces, dictionary=dictionary, **names).hinted(Hint.JOINS_AS_WRITTEN)
    return pieces


def _touched_pieces(delta: Delta, old: OldStore, may_overlap: Sql) -> Sql:
    """Give the query for `Pieces.touched`. It looks for those that stay only among the pieces that `may_overlap`."""
    tables = {"old": old.decoded_pieces, "new": delta.new_pieces}
    return load("sales/stored/touched_pieces", is_removed=delta.is_removed, may_overlap=may_overlap, **tables)


def _split_baskets(pieces: Sql) -> Sql:
    query = "SELECT basket_key FROM $pieces WHERE basket_key IS NOT NULL GROUP BY basket_key HAVING count(*) > 1"
    return sql(query, pieces=pieces)


def _in_partitions(ids: Iterable[int]) -> Sql:
    in_order = sorted(ids)
    return sql("partition_id IN ($ids)" if in_order else "false", ids=in_order)
