"""How many baskets would hold an itemset if its items were unrelated, given their popularity and the baskets' sizes.

Baskets are put in bands by size. Within a band, an itemset's chance is the product of its items' shares, times a factor
for each of its pairs, since items compete for the room in a basket. `docs/findings.md` has the formula. The tables here
have columns for each band, so that an itemset is one row, and follows from two rows of the level below.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import LiteralString

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.statements import Hint, Sql, joined, leading, load, sql

# Each size up to 8 is a band, and each later band ends at 1.25 times the last. A size on an edge must not round up.
_BAND = "CASE WHEN $size <= 8 THEN $size ELSE 8 + CAST(ceil(ln($size / 8) / ln(1.25) - 1e-9) AS INTEGER) END"
# The one band of baskets whose size says nothing.
_ANY_SIZE = 127


@dataclass(frozen=True)
class Tallies:
    # (group_key, band, baskets, sizes, squares)
    bands: WorkingTable
    # (item_id, band, count)
    items: WorkingTable


@dataclass(frozen=True)
class Model:
    # A row for each frequent item, as level 1.
    items: WorkingTable
    bands: Sequence[int]


def band(size: Sql) -> Sql:
    return sql(_BAND, size=size)


def tally(engine: Engine, baskets: WorkingTable, group: Sql, items: int, *, by_size: bool) -> Tallies:
    own = band(sql("array_length(item_ids)")) if by_size else sql("$band", band=_ANY_SIZE)
    local, query = engine.local, load("mining/chance/size_bands", baskets=baskets, group=group, band=own)
    bands = local.create("size_bands", engine.fetched(query))
    first, last = local.row(sql("SELECT min(band), max(band) FROM $bands", bands=bands))
    ranges = {"first_band": first, "bands": last - first + 1, "items": items + 1}
    with engine.counting_in_arrays():
        query = load("mining/chance/band_counts", baskets=baskets, band=own, **ranges)
        return Tallies(bands, local.create("band_counts", engine.fetched(query)))


def model(engine: DuckDB, tallies: Tallies, items: WorkingTable, frequent: WorkingTable) -> Model:
    query = sql("SELECT DISTINCT band FROM $bands WHERE band > 1 ORDER BY band", bands=tallies.bands)
    bands = [band for (band,) in engine.rows(query)]
    columns = (
        "sum(count * (band = $b)::INTEGER)::DOUBLE AS term$b, sum(share * (band = $b)::INTEGER) AS link$b, "
        "sum(pull * (band = $b)::INTEGER) AS pull$b"
    )
    tables = {"size_bands": tallies.bands, "band_counts": tallies.items, "items": items, "level": frequent}
    query = load("mining/chance/item_chances", columns=leading(_each(columns, bands)), any_size=_ANY_SIZE, **tables)
    return Model(engine.create("item_chances", query), bands)


def of_itemsets(engine: DuckDB, chances: Model, itemsets: WorkingTable, longest: int) -> WorkingTable:
    """(itemset_id, expected, ratio), for every level. The ratio is the count over what was expected."""
    first = "SELECT itemset_id, CAST(count AS DOUBLE) AS expected, CAST(1 AS DOUBLE) AS ratio FROM $items"
    made, smaller = engine.create("expected_counts", sql(first, items=chances.items)), chances.items
    for k in range(2, longest + 1):
        level = sql("(SELECT * FROM $itemsets WHERE length = $k)", itemsets=itemsets, k=k)
        terms = engine.create(f"chances_{k}", of_level(chances, level, smaller, k, is_last=k == longest))
        made = engine.append(made, sql("SELECT itemset_id, expected, count / expected FROM $terms", terms=terms))
        engine.drop(*[smaller] * (k > 2), *[terms] * (k == longest))
        smaller = terms
    return made


def of_level(chances: Model, level: Sql, smaller: WorkingTable, k: int, *, is_last: bool) -> Sql:
    """The level's rows with `expected` and, unless it is the last, what the next level needs."""
    bands = [band for band in chances.bands if k <= (band if band <= 8 else 8 * 1.25 ** (band - 8))]
    # The factor has a floor, so that no itemset which occurs is called impossible.
    links = "sibling.link$b * greatest(0.01, 1 + a.pull$b * (1 - b.link$b)) AS link$b, prefix.term$b AS before$b"
    return load(
        "mining/chance/level_chances",
        level=level,
        smaller=smaller,
        items=chances.items,
        links=leading(_each(links, bands)),
        kept=leading([] if is_last else _each("link$b, before$b * link$b AS term$b", bands)),
        expected=joined(" + ", _each("before$b * link$b", bands)) or sql("0"),
    ).hinted(Hint.JOINS_AS_WRITTEN)


def reach(chances: Model) -> Sql:
    """Over the model's items: no pair is expected in more baskets than the product of its items' reaches."""
    squares = _each("term$b * link$b * (1 + greatest(pull$b, 0))", chances.bands)
    return sql("sqrt($total)", total=joined(" + ", squares) or sql("0"))


def _each(template: LiteralString, bands: Sequence[int]) -> list[Sql]:
    return [sql(template, b=band) for band in bands]
