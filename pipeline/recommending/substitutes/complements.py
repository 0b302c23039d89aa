"""Tells substitutes from complements, which share buyers too.

Those who buy both pasta and sauce put them in the same basket more often than their own habits explain. Those who buy
two brands of pasta do not. Flavours of one product are often bought together too, and are told by their prices.
"""

import numpy as np
from scipy.sparse import csr_array

from pipeline.matrix import Flags, Floats
from pipeline.recommending.substitutes.chance import ItemPairs
from pipeline.recommending.substitutes.matrices import row_products, with_values
from pipeline.recommending.substitutes.panel import Panel
from pipeline.recommending.substitutes.price_lines import are_priced_alike
from pipeline.recommending.substitutes.significance import deviation

# Only the pairs that are among so many of the best of one of their items are looked at.
_CANDIDATES_PER_ITEM = 40
# A pair's lift is its baskets together, over those that its buyers' habits would give. It is taken for complements if
# its lift is clearly above the first of these, or is above the second, or is not clearly below the third.
_USUAL_LIFT, _MAX_LIFT, _LIFT_OF_COMPLEMENTS = 1.1, 1.25, 3.0
# Uneven baskets make two lines likelier to meet than two random trips are to be the same. Not every item rides in the
# large ones, so at most this factor is allowed for. More would let cigarettes pass as a substitute for lighters.
_MAX_SIZE_EFFECT = 1.3
# "Clearly" is by this many standard deviations.
_CLEAR_DEVIATION = 2


def drop_complements(panel: Panel, pairs: ItemPairs, threads: int) -> tuple[ItemPairs, Flags]:
    """Keep the pairs that are substitutes. Also mark those that are variants: bought together, but priced as one."""
    pairs = pairs[pairs.ranks().min(axis=0) <= _CANDIDATES_PER_ITEM]
    together = row_products(panel.baskets, panel.baskets, pairs.a, pairs.b, threads)
    expected = _expected_together(panel, pairs, threads)
    is_apart = _are_apart(together, expected)
    is_variant = np.zeros(len(is_apart), bool)
    is_variant[~is_apart] = are_priced_alike(panel, pairs[~is_apart])

    # Among many pastas and sauces, some pair will by luck have seldom met. The other pastas and sauces overrule it.
    is_kept = is_apart | is_variant
    pooled = (_pool(pairs, each * ~is_variant, is_kept, threads) for each in (together, expected))
    is_kept[is_kept] = is_variant[is_kept] | _are_apart(*pooled)
    return pairs[is_kept], is_variant[is_kept]


def _pool(pairs: ItemPairs, values: Floats, is_kept: Flags, threads: int) -> Floats:
    """For each kept pair, add to its value those of the pairs that either item makes with the other's kept partners."""
    kept, size = pairs[is_kept], int(pairs.b.max(initial=0)) + 1

    def both_ways(of: ItemPairs, data: Floats) -> csr_array:
        one_way = csr_array((data, (of.a, of.b)), (size, size))
        return one_way + one_way.T

    table, partners = both_ways(pairs, values), both_ways(kept, np.ones(len(kept.a)))
    sides = (row_products(*each, kept.a, kept.b, threads) for each in ((table, partners), (partners, table)))
    return sum(sides, values[is_kept])


def _expected_together(panel: Panel, pairs: ItemPairs, threads: int) -> Floats:
    """Count the baskets that each pair would share if each customer's lines were shuffled among their own baskets."""
    size = panel.size.astype(float)
    lines, visits = np.bincount(panel.customer, size), np.bincount(panel.customer, size > 0)
    # For each customer, the chance that two of their lines are in the same basket.
    meeting = np.bincount(panel.customer, size * (size - 1)) / (lines * (lines - 1))
    meeting = np.minimum(meeting, _MAX_SIZE_EFFECT / visits)
    weighed = with_values(panel.purchases, panel.purchases.data * meeting.take(panel.purchases.indices))
    return row_products(weighed, panel.purchases, pairs.a, pairs.b, threads)


def _are_apart(together: Floats, expected: Floats) -> Flags:
    """Mark the pairs that are shown not to be bought together. Too little evidence shows nothing."""
    usual, of_complements = _USUAL_LIFT * expected, _LIFT_OF_COMPLEMENTS * expected
    is_above_usual = deviation(together, usual, usual) > _CLEAR_DEVIATION
    is_below_complements = deviation(together, of_complements, of_complements) < -_CLEAR_DEVIATION
    # Those whose every basket has one item had no chance to put two together, and never did.
    is_shown: Flags = is_below_complements | (expected == 0)
    return is_shown & ~is_above_usual & (together <= _MAX_LIFT * expected)
