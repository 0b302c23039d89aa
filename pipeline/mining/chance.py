"""Expected counts: how many baskets would hold an itemset if its items were unrelated.

Large baskets hold more of everything, so baskets are first put in strata by size. Within a stratum, an itemset's
probability is the product of its items' shares, times a correction for each of its pairs, since items compete for the
room in a basket. `docs/findings.md` has the formula.

The tables have three columns for each stratum, so that an itemset is one row, and follows from two of the level below:

- `expected_s`: how many baskets of stratum s would hold the itemset;
- `conditional_s`: the probability of its last item there, given its other items;
- `size_correction_s`: for an item, how far its presence changes the probability of any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import LiteralString

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining.tallies import ANY_SIZE, Tallies, largest_size
from pipeline.statements import Hint, Sql, joined, leading, load, sql, stacked

# A pair's correction never goes below this, so that no itemset which occurs is called impossible.
_LOWEST_CORRECTION = Sql("0.01")
_OF_A_LEVEL = sql("itemset_id, prefix_id, item_id, count")


@dataclass(frozen=True)
class NullModel:
    """The model of unrelated items, fitted to the sales."""

    # Level 1, with the columns of each stratum.
    items: WorkingTable
    # The strata whose baskets can hold a pair.
    strata: Sequence[int]


def fit(engine: DuckDB, counts: Tallies, items: WorkingTable, frequent_items: WorkingTable) -> NullModel:
    """Work out each frequent item's share, and its size correction, in every stratum."""
    query = sql("SELECT DISTINCT stratum FROM $strata WHERE stratum > 1 ORDER BY stratum", strata=counts.strata)
    strata = [stratum for (stratum,) in engine.rows(query)]
    pivot = (
        "coalesce(counts[list_position(strata, $s)], 0) AS $expected, "
        "coalesce(shares[list_position(strata, $s)], 0) AS $conditional, "
        "coalesce(size_corrections[list_position(strata, $s)], 0) AS $size_correction"
    )
    query = load(
        "mining/chance/item_chances",
        strata=counts.strata,
        stratum_counts=counts.stratum_counts,
        items=items,
        level=frequent_items,
        any_size=ANY_SIZE,
        columns=leading(_for_each(strata, pivot)),
    )
    return NullModel(engine.create("item_chances", query), strata)


def expected_counts(engine: DuckDB, model: NullModel, itemsets: WorkingTable, longest: int) -> WorkingTable:
    """Create (itemset_id, expected, ratio, error) for the itemsets of every level.

    The ratio is count over expected. The error is that of any factor for days and stores, and so is 0 here.
    """
    of_items = "SELECT itemset_id, count::DOUBLE AS expected, 1::DOUBLE AS ratio, 0 AS error FROM $items"
    table, smaller = engine.create("expected_counts", sql(of_items, items=model.items)), model.items
    for k in range(2, longest + 1):
        level = sql("(SELECT * FROM $itemsets WHERE length = $k)", itemsets=itemsets, k=k)
        chances = engine.create(f"chances_{k}", _level_chances(model, level, smaller, k, is_last=k == longest))
        table = engine.append(table, sql("SELECT itemset_id, expected, count / expected, 0 FROM $level", level=chances))
        if k > 2:
            engine.drop(smaller)
        if k == longest:
            engine.drop(chances)
        smaller = chances
    return table


def allow_for_days_and_stores(
    engine: DuckDB, expected: WorkingTable, counts: Tallies, items: WorkingTable, levels: Sequence[WorkingTable]
) -> WorkingTable:
    """Correct a table from `expected_counts` by the overlap of each itemset's items, if the sales have either role."""
    if not (counts.day_counts and len(levels) > 1):
        return expected
    from pipeline.mining.overlap.factors import find_factors  # It loads NumPy, SciPy and Arrow.

    itemsets = stacked(sql("SELECT itemset_id, prefix_id, item_id FROM $level", level=each) for each in levels)
    factors = find_factors(engine, counts, items, levels)
    query = load("mining/chance/with_factors", expected=expected, itemsets=itemsets, factors=factors)
    return engine.create("expected_counts", query)


def expected_pair_counts(model: NullModel, pairs: Sql, kept: Sql) -> Sql:
    """A query for the `kept` columns of some pairs, which have `prefix_id` and `item_id`, and for `expected`."""
    return _level_chances(model, pairs, model.items, 2, is_last=True, kept=kept)


def pair_bound(model: NullModel) -> Sql:
    """An expression over the model's items. No pair's expected count is above the product of its two items' bounds."""
    squares = _for_each(model.strata, "$expected * $conditional * (1 + greatest($size_correction, 0))")
    return sql("sqrt($total)", total=joined(" + ", squares) or sql("0"))


def _level_chances(
    model: NullModel,
    level: Sql,
    smaller: WorkingTable,
    k: int,
    *,
    is_last: bool,
    kept: Sql = _OF_A_LEVEL,
) -> Sql:
    """A query that adds `expected` to level k and, unless it is the last, the columns that the next level needs."""
    strata = [stratum for stratum in model.strata if largest_size(stratum) >= k]
    factors = (
        "sibling.$conditional * greatest($lowest, 1 + a.$size_correction * (1 - b.$conditional)) AS $conditional, "
        "prefix.$expected AS $prefix_expected"
    )
    for_next_level = "$conditional, $prefix_expected * $conditional AS $expected"
    return load(
        "mining/chance/level_chances",
        level=level,
        kept=kept,
        # Every item has the empty prefix. With one column to join on, DuckDB looks the sibling up in an array.
        same_prefix=sql("sibling.prefix_id = prefix.prefix_id AND" if k > 2 else ""),
        smaller=smaller,
        items=model.items,
        factors=leading(_for_each(strata, factors)),
        for_next_level=leading([] if is_last else _for_each(strata, for_next_level)),
        expected=joined(" + ", _for_each(strata, "$prefix_expected * $conditional")) or sql("0"),
    ).hinted(Hint.JOINS_AS_WRITTEN)


def _for_each(strata: Sequence[int], template: LiteralString) -> list[Sql]:
    """Fill in the template once for each stratum, with its number as `$s`, and its own columns."""
    columns = ("expected", "prefix_expected", "conditional", "size_correction")
    return [
        sql(template, s=s, lowest=_LOWEST_CORRECTION, **{each: Sql(f"{each}_{s}") for each in columns}) for s in strata
    ]
