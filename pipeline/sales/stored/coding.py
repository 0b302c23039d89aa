"""From lines that were read to slices, and to the rows that store them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.sales.blocks import Blocks
from pipeline.sales.layout import lists
from pipeline.sales.lines import Lines
from pipeline.sales.roles import Roles
from pipeline.sales.stored.memo import Slice
from pipeline.statements import Hint, Sql, aliased, all_of, cast, load, name, sql

# What a line's own values are called once they are lists. A kept column keeps its name.
LISTS = {"spelling": "spellings", "amount": "amounts", "quantity": "quantities"}


@dataclass(frozen=True)
class Added:
    """As `schema.Store` has them, but with customers and stores as values. The spellings count only the new lines."""

    spellings: WorkingTable
    pieces: WorkingTable
    # The pieces whose basket may have others among them.
    shared: Sql


def stored_types(types: Mapping[str, str], roles: Roles) -> dict[str, str]:
    """Of the columns of the lines, those that go into the pieces beside the spelling. Money is stored as a double."""
    wanted = ["basket_key", "day", "customer", "amount"]
    if roles.keeps_all:
        wanted += ["store", "is_return", "quantity", *(each for each in types if each.startswith("kept_"))]
    return {each: "DOUBLE" if each == "amount" else types[each] for each in wanted if each in types}


def slices(engine: DuckDB, lines: Lines, columns: Sequence[str], batches: Sequence[str]) -> list[Slice]:
    """`columns` are those of the lines, and `batches` what each value of `part` stands for."""
    described = [each for each in ("label", "category") if each in lines.source_names]
    others = [each for each in columns if each not in ("part", "day", "is_return", "is_purchase", "label", "category")]
    contents = [_as_stored(each) for each in (*others, *described)]
    query = load("sales/stored/slices", lines=lines.view, contents=contents, returned=lines.returned, **_of(columns))
    return [Slice(batches[part], *figures) for part, *figures in engine.rows(query)]


def sliced(
    engine: DuckDB,
    lines: Lines,
    columns: Sequence[str],
    batches: Sequence[str],
    found: Sequence[Slice],
    added: Sequence[Slice],
    *,
    keeps_all: bool,
) -> WorkingTable:
    """The lines of the added slices, with `slice`. Unless it `keeps_all`, only those that are in a basket."""
    part = {batch: at for at, batch in enumerate(batches)}
    rows = [{"added_part": part[each.batch], "added_day": each.day, "slice": each.number} for each in added]
    numbers = engine.create("numbers", load("sales/stored/numbers", json=json.dumps(rows, default=str)))
    # Where each batch is one day, a line's slice can be looked up in an array.
    is_daily = len(found) == len({each.batch for each in found})
    same_day = sql("true" if is_daily else "added_day IS NOT DISTINCT FROM $day", **_of(columns))
    is_wanted = sql("true" if keeps_all else "basket_key IS NOT NULL")
    values = {"numbers": numbers, "same_day": same_day, "is_wanted": is_wanted, **_of(columns)}
    count = sum(each.lines if keeps_all else each.lines - each.keyless - each.returned for each in added)
    return WorkingTable(
        engine.view("sliced_lines", load("sales/stored/sliced_lines", lines=lines.view, **values)), count
    )


def coded(
    engine: DuckDB, lines: Lines, new: WorkingTable, stored: Collection[str], known: Sql | None, blocks: Blocks
) -> Added:
    """`stored` are the columns to store beside the spelling, and `known` the spellings that have a number already."""
    written = [name("spelling"), *(name(each) for each in ("label", "category") if each in lines.source_names)]
    tidied = {
        "group": lines.keys.group("spelling"),
        "item": lines.item,
        "label": lines.label if "label" in lines.source_names else None,
        "category": lines.category if "category" in lines.source_names else None,
    }
    as_written = engine.create(
        "new_spellings",
        load("sales/stored/new_spellings", lines=new, given=written, **tidied).hinted(Hint.JOINS_AS_WRITTEN),
    )
    lines.check_items(engine, as_written)
    known = known or sql("(SELECT * REPLACE (0 AS spelling) FROM $written WHERE false)", written=as_written)
    spellings = engine.create("added_spellings", load("sales/stored/added_spellings", new=as_written, known=known))
    codes = engine.create("new_codes", load("sales/stored/new_codes", new=as_written, added=spellings))
    alike = all_of(sql("codes.$x IS NOT DISTINCT FROM lines.$x", x=each) for each in written)
    picks = [aliased(_as_stored(each), each) for each in stored]
    query = load("sales/stored/coded_lines", lines=new, codes=codes, alike=alike, columns=picks).hinted(
        Hint.JOINS_AS_WRITTEN
    )
    listed = {
        each: LISTS.get(each, each) for each in ("spelling", *stored) if each in LISTS or each.startswith("kept_")
    }
    return Added(spellings, *lists.of_pieces(engine, new, query, listed, blocks))


def _as_stored(column: str) -> Sql:
    return cast(name(column), "DOUBLE") if column == "amount" else name(column)


def _of(columns: Sequence[str]) -> dict[str, Sql]:
    """A line's part and day, where the lines may lack either."""
    return {
        "part": name("part") if "part" in columns else cast(0, "INTEGER"),
        "day": name("day") if "day" in columns else cast(None, "DATE"),
    }
