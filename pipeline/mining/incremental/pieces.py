"""The stored lines, as they are once tonight's slices have come and gone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pipeline.engines import Made
from pipeline.engines.duck import DuckDB
from pipeline.mining.incremental.coding import Added
from pipeline.mining.incremental.memo import Slice
from pipeline.mining.incremental.schema import Kept
from pipeline.results.workspace import Workspace
from pipeline.statements import Sql, load, sql, stacked

_PATCHED = ("pieces", "payments")


@dataclass(frozen=True)
class Pieces:
    """As `schema.Kept` has them. The spellings that have lost their last line tonight are still there."""

    pieces: Made
    payments: Made | None
    split: Made
    spellings: Made
    # (basket_key, spelling, amount, was, is_now): the lines of the baskets that changed. None on a first run.
    touched: Sql | None = None


def first(engine: DuckDB, added: Added) -> Pieces:
    split = engine.create("split", load("mining/incremental/split", pieces=added.shared, is_now=True))
    return Pieces(added.pieces, added.payments, split, added.spellings)


def near_slices(
    engine: DuckDB, stored: Mapping[str, Sql], added: Added | None, removed: Sequence[Slice]
) -> dict[int, int]:
    values = {"added": _new(stored, added, "pieces"), "gone": _gone(removed)}
    query = load("mining/incremental/near_slices", pieces=stored["pieces"], split=stored["split"], **values)
    return dict(engine.rows(query)) if added or removed else {}


def changed(
    engine: DuckDB, stored: Mapping[str, Sql], added: Added | None, removed: Sequence[Slice], near: Iterable[int]
) -> Pieces:
    whole, touched = {}, {}
    for table in (each for each in _PATCHED if each in stored):
        values = {"stored": stored[table], "added": _new(stored, added, table), "gone": _gone(removed)}
        whole[table] = engine.view(f"all_{table}", sql("FROM $stored WHERE NOT $gone UNION ALL $added", **values))
        query = load("mining/incremental/touched", near=_among(near), **values)
        touched[table] = engine.create(f"touched_{table}", query)
    others = sql("FROM $split ANTI JOIN $touched USING (basket_key)", split=stored["split"], touched=touched["pieces"])
    split = stacked([load("mining/incremental/split", pieces=touched["pieces"], is_now=sql("is_now")), others])
    new = added.spellings if added else sql("(SELECT * EXCLUDE (item_ids) FROM $all LIMIT 0)", all=stored["spellings"])
    spellings = load("mining/incremental/spellings", known=stored["spellings"], added=new, touched=touched["pieces"])
    return Pieces(
        whole["pieces"],
        whole.get("payments"),
        engine.create("split", split),
        engine.create("spellings", spellings),
        as_lines(touched["pieces"], touched.get("payments")),
    )


def as_lines(pieces: Sql, payments: Sql | None) -> Sql:
    """A row for each line, with `spelling` and `amount`."""
    if payments:
        return sql("SELECT * FROM $payments", payments=payments)
    return sql("SELECT * EXCLUDE (spellings), unnest(spellings) AS spelling, 0 AS amount FROM $pieces", pieces=pieces)


def stage(
    workspace: Workspace,
    analysis: str,
    kept: Kept,
    stored: Mapping[str, Sql],
    added: Added | None,
    removed: Sequence[Slice],
) -> None:
    for table in _PATCHED:
        if table in stored:
            workspace.stage_patch(analysis, getattr(kept, table), _new(stored, added, table), _gone(removed))
        elif getattr(added, table, None):
            workspace.stage(analysis, getattr(kept, table), _new(stored, added, table))


def _new(stored: Mapping[str, Sql], added: Added | None, table: str) -> Sql:
    if added:
        return sql("SELECT * FROM $added", added=getattr(added, table))
    return sql("SELECT * FROM $stored WHERE false", stored=stored[table])


def _gone(removed: Sequence[Slice]) -> Sql:
    return _among(each.number for each in removed)


def _among(slices: Iterable[int]) -> Sql:
    numbers = sorted(slices)
    return sql("slice IN ($numbers)" if numbers else "false", numbers=numbers)
