"""Each case's best items, by the sum of the weights from what it holds. A case is a basket or a customer."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.engines import WorkingTable, create_in_parts
from pipeline.engines.duck import DuckDB
from pipeline.statements import Hint, Sql, Value, load, sql

# A weight of 1, and room for an item's number. A score and its item are ranked as one whole number.
UNIT, ROOM = 2**20, 2**27
# So many held items make sums that stay in the cache.
_HELD_PER_BATCH = 20_000


@dataclass(frozen=True)
class Model:
    # (item_id, group_id, item, label, base, place). `place` is the order in which items fill a list.
    items: WorkingTable
    # (item_id, suggested, weight)
    weights: WorkingTable
    # What the strengths of a case's items are shares of.
    whole: int = 1


@dataclass(frozen=True)
class Cases:
    # (case_id, group_id, size). `size` is at least the number of its held items.
    table: WorkingTable
    # (case_id, item_id, strength), in about the order of the cases.
    held: WorkingTable


def best(engine: DuckDB, model: Model, cases: Cases, top: int) -> WorkingTable:
    """(case_id, item_id, rank, score), with `top` items for every case, if there are so many that it lacks."""
    values: dict[str, Value] = {"held": cases.held, "weights": model.weights, "items": model.items, "top": top}
    parts = (
        load("recommending/scoring/best", room=ROOM, unit=UNIT * model.whole, **values, **batch).hinted(
            Hint.JOINS_AS_WRITTEN
        )
        for batch in _batches(engine, cases, _HELD_PER_BATCH * engine.threads)
    )
    return filled(engine, create_in_parts(engine, "best_items", parts), model.items, cases, top)


def filled(engine: DuckDB, chosen: WorkingTable | None, items: WorkingTable, cases: Cases, top: int) -> WorkingTable:
    """The chosen items, and then others in the order of `items.place`."""
    none = sql("(SELECT 0 AS case_id, 0 AS item_id, 0 AS rank, CAST(0 AS DOUBLE) AS score WHERE false)")
    values = {"chosen": chosen or none, "items": items, "cases": cases.table, "held": cases.held}
    query = load("recommending/scoring/filled", top=top, **values).hinted(Hint.JOINS_AS_WRITTEN)
    return engine.append(chosen, query) if chosen else engine.create("best_items", query)


def explained(engine: DuckDB, model: Model, cases: Cases, chosen: WorkingTable) -> WorkingTable:
    """With `reasons`, the numbers of the items that led to each."""
    values = {"chosen": chosen, "held": cases.held, "weights": model.weights}
    parts = (
        load("recommending/scoring/reasons", room=ROOM, **values, **batch).hinted(Hint.JOINS_AS_WRITTEN)
        for batch in _batches(engine, cases, 20 * _HELD_PER_BATCH)
    )
    return create_in_parts(engine, "explained", parts)


def named(engine: DuckDB, model: Model, suggestions: Sql) -> WorkingTable:
    """(case_id, rank, item, label, score, because)"""
    return engine.create(
        "named",
        load("recommending/scoring/named", explained=suggestions, items=model.items).hinted(Hint.JOINS_AS_WRITTEN),
    )


def _batches(engine: DuckDB, cases: Cases, held: int) -> Iterator[dict[str, Value]]:
    (last,) = engine.row(sql("SELECT coalesce(max(case_id), 1) FROM $cases", cases=cases.table))
    step = max(1, held * last // max(cases.held.rows, 1))
    return ({"first": first, "last": first + step - 1} for first in range(1, last + 1, step))
