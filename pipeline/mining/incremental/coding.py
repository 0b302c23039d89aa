"""From lines that were read to slices, and to the rows that store them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import Made
from pipeline.engines.duck import DuckDB
from pipeline.mining.incremental.memo import Slice
from pipeline.mining.layout import lists
from pipeline.mining.search import Tuning
from pipeline.sales.lines import Lines
from pipeline.sales.roles import Sales
from pipeline.statements import Sql, aliased, also, cast, leading, load, name, sql


@dataclass(frozen=True)
class Added:
    """As `schema.Kept` has them. The spellings count only the new lines."""

    spellings: Made
    pieces: Made
    payments: Made | None
    # The pieces whose basket may have others among them.
    shared: Sql


def slices(engine: DuckDB, lines: Lines, columns: Sequence[str], batches: Sequence[str]) -> list[Slice]:
    """`columns` are those of the lines, and `batches` what each value of `part` stands for."""
    contents = [name(each) for each in columns if each not in ("part", "day", "is_return")]
    query = load(
        "mining/incremental/slices", lines=lines.view, contents=contents, returned=lines.returned, **_of(columns)
    )
    return [Slice(batches[part], *figures) for part, *figures in engine.rows(query)]


def sliced(
    engine: DuckDB,
    lines: Lines,
    columns: Sequence[str],
    batches: Sequence[str],
    found: Sequence[Slice],
    added: Sequence[Slice],
) -> Made:
    """The lines of the added slices that are in a basket, with `slice`."""
    part = {batch: at for at, batch in enumerate(batches)}
    rows = [{"added_part": part[each.batch], "added_day": each.day, "slice": each.number} for each in added]
    numbers = engine.create("numbers", load("mining/incremental/numbers", json=json.dumps(rows, default=str)))
    # Where each batch is one day, a line's slice can be looked up in an array.
    is_daily = len(found) == len({each.batch for each in found})
    same_day = sql("true" if is_daily else "added_day IS NOT DISTINCT FROM $day", **_of(columns))
    query = load(
        "mining/incremental/sliced_lines", lines=lines.view, numbers=numbers, same_day=same_day, **_of(columns)
    )
    return Made(engine.view("sliced_lines", query), sum(each.lines - each.keyless - each.returned for each in added))


def coded(engine: DuckDB, lines: Lines, new: Made, columns: Sales, known: Sql | None, tuning: Tuning) -> Added:
    """`known` are the stored spellings."""
    beside = [name(each) for each in ("label", "category") if getattr(columns, each)]
    tidied = {
        "group": lines.group("spelling"),
        "item": lines.item,
        "label": lines.label if columns.label else cast(None, "VARCHAR"),
        "category": lines.category if columns.category else None,
    }
    query = load("mining/incremental/new_spellings", lines=new, given=[name("spelling"), *beside], **tidied)
    written = engine.create("new_spellings", query)
    lines.check_items(engine, written)
    known = known or sql("(SELECT * REPLACE (0 AS spelling) FROM $written WHERE false)", written=written)
    spellings = engine.create("added_spellings", load("mining/incremental/added_spellings", new=written, known=known))
    codes = engine.create("new_codes", load("mining/incremental/new_codes", new=written, added=spellings))
    alike = also(*(sql("codes.$x IS NOT DISTINCT FROM lines.$x", x=each) for each in beside))

    def numbered(*paid: Sql) -> Sql:
        return load("mining/incremental/coded_lines", lines=new, codes=codes, alike=alike, paid=leading(paid))

    pieces, shared = lists.of_pieces(engine, new, numbered(), tuning)
    if not (columns.amount or columns.customer):
        return Added(spellings, pieces, None, shared)
    amount = cast(name("amount") if columns.amount else None, "DECIMAL(28, 8)")
    customer = cast(name("customer") if columns.customer else None, "VARCHAR")
    paid = numbered(aliased(amount, "amount"), aliased(customer, "customer"))
    return Added(spellings, pieces, engine.create("added_payments", paid), shared)


def _of(columns: Sequence[str]) -> dict[str, Sql]:
    """A line's part and day, where the lines may lack either."""
    return {
        "part": name("part") if "part" in columns else cast(0, "INTEGER"),
        "day": name("day") if "day" in columns else cast(None, "DATE"),
    }
