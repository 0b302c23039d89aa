"""The stored lines, as they are once this run's slices have come and gone."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.sales.stored.coding import Added
from pipeline.sales.stored.memo import Slice
from pipeline.statements import Hint, Sql, joined, load, name, sql, stacked

# The columns of a piece that are stored as codes, and the table of `schema.Store` that has each one's values.
CODED = {"customer": "customers", "store": "stores"}


@dataclass(frozen=True)
class Pieces:
    """As `schema.Store` has them, but with customers and stores as values.

    The spellings that have just lost their last line are still there.
    """

    table: WorkingTable
    split: WorkingTable
    spellings: WorkingTable
    # The pieces of the baskets that changed, with `was` and `is_now`. None on a first run.
    touched: WorkingTable | None = None


def first(engine: DuckDB, added: Added) -> Pieces:
    split = engine.create("split", load("sales/stored/split", pieces=added.shared, is_now=True))
    return Pieces(added.pieces, split, added.spellings)


def have_signs(
    engine: DuckDB, stored: Mapping[str, Sql], added: Added, removed: Sequence[Slice], columns: Collection[str]
) -> bool:
    """False if the checks would find nothing in the baskets of the new pieces. `columns` are those that are stored."""
    pieces, shared = added.pieces, added.shared
    if stored:
        values = {"stored": sql("($all)", all=_decoded(stored)), "added": _new(stored, added), "gone": gone(removed)}
        touched = load("sales/stored/touched", near=sql("NOT $gone", gone=gone(removed)), **values)
        pieces = engine.create("changed_baskets", sql("SELECT * FROM ($touched) WHERE is_now", touched=touched))
        shared = sql("($split)", split=load("sales/stored/split", pieces=pieces, is_now=True))
    facts = [name(each) for each in ("day", *CODED) if each in columns]
    differ = joined(" OR ", (sql("min($x) < max($x)", x=each) for each in facts)) or sql("false")
    # A piece of one line shows nothing, so it counts as a repeat if its basket has others.
    repeats = (
        "2 * count(*) FILTER (len(amounts) > 1 AND coalesce(amounts[1] = amounts[-1], true)) "
        "+ 2 * (SELECT count(*) FROM $shared) > count(*) FILTER (len(amounts) > 1)"
    )
    repeat = sql(repeats, shared=shared) if "amount" in columns else sql("count(*) < 0")
    query = load("sales/stored/signs", pieces=pieces, shared=shared, differ=differ, repeat=repeat)
    return bool(engine.row(query)[0])


def near_slices(
    engine: DuckDB, stored: Mapping[str, Sql], added: Added | None, removed: Sequence[Slice]
) -> dict[int, int]:
    values = {"added": _new(stored, added), "gone": gone(removed)}
    query = load("sales/stored/near_slices", pieces=stored["pieces"], split=stored["split"], **values)
    return dict(engine.rows(query)) if added or removed else {}


def changed(
    engine: DuckDB, stored: Mapping[str, Sql], added: Added | None, removed: Sequence[Slice], near: Iterable[int]
) -> Pieces:
    values = {"stored": sql("($all)", all=_decoded(stored)), "added": _new(stored, added), "gone": gone(removed)}
    whole = engine.view("all_pieces", sql("FROM $stored WHERE NOT $gone UNION ALL $added", **values))
    touched = engine.create("touched_pieces", load("sales/stored/touched", near=_among(near), **values))
    others = sql("FROM $split ANTI JOIN $touched USING (basket_key)", split=stored["split"], touched=touched)
    split = stacked([load("sales/stored/split", pieces=touched, is_now=sql("is_now")), others])
    new = added.spellings if added else sql("(FROM $all LIMIT 0)", all=stored["spellings"])
    spellings = load("sales/stored/spellings", known=stored["spellings"], added=new, touched=touched)
    return Pieces(whole, engine.create("split", split), engine.create("spellings", spellings), touched)


def dictionaries(
    engine: DuckDB, stored: Mapping[str, Sql], added: Added | None, removed: Sequence[Slice], columns: Collection[str]
) -> dict[str, WorkingTable]:
    """(code, value), for each coded column that the pieces have. One whose last line has gone is forgotten."""
    new, made = sql("($new)", new=_new(stored, added)), {}
    for column in (each for each in CODED if each in columns):
        values = {"column": name(column), "added": new}
        known = stored.get(CODED[column]) or sql(
            "(SELECT 0 AS code, $column AS value FROM $added WHERE false)", **values
        )
        test = "code IN (SELECT $column FROM $pieces WHERE NOT $gone) OR value IN (SELECT $column FROM $added)"
        is_used = sql(test, pieces=stored["pieces"], gone=gone(removed), **values) if stored and removed else True
        query = load("sales/stored/dictionary", known=known, is_still_used=is_used, **values)
        made[column] = engine.create(f"coded_{CODED[column]}", query)
    return made


def encoded(stored: Mapping[str, Sql], added: Added | None, codes: Mapping[str, WorkingTable]) -> Sql:
    """The new pieces, as they are stored."""
    return _translated(_new(stored, added), codes, given="value", wanted="code")


def as_lines(pieces: Sql, *, has_amounts: bool) -> Sql:
    """A row for each line, with `spelling` and `amount`."""
    amount = sql("CAST(unnest(amounts) AS DECIMAL(28, 8))" if has_amounts else "0")
    return sql("SELECT *, unnest(spellings) AS spelling, $amount AS amount FROM $pieces", amount=amount, pieces=pieces)


def gone(removed: Sequence[Slice]) -> Sql:
    return _among(each.number for each in removed)


def _decoded(stored: Mapping[str, Sql]) -> Sql:
    codes = {column: stored[table] for column, table in CODED.items() if table in stored}
    return _translated(sql("SELECT * FROM $pieces", pieces=stored["pieces"]), codes, given="code", wanted="value")


def _translated(pieces: Sql, codes: Mapping[str, Sql], *, given: str, wanted: str) -> Sql:
    for column, table in codes.items():
        names = {"column": name(column), "given": name(given), "wanted": name(wanted)}
        pieces = load("sales/stored/translated", pieces=pieces, dictionary=table, **names).hinted(Hint.JOINS_AS_WRITTEN)
    return pieces


def _new(stored: Mapping[str, Sql], added: Added | None) -> Sql:
    if added:
        return sql("SELECT * FROM $added", added=added.pieces)
    return sql("SELECT * FROM ($stored) WHERE false", stored=_decoded(stored))


def _among(slices: Iterable[int]) -> Sql:
    numbers = sorted(slices)
    return sql("slice IN ($numbers)" if numbers else "false", numbers=numbers)
