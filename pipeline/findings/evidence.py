"""Testing whether a count is beyond chance, allowing for everything that was searched.

A count's surprisal is minus the logarithm of its p-value under a Poisson distribution. It is significant if it reaches
the critical value for its group and its number of items. Both the count and its expected count are first divided by
its dispersion, which is 1 unless the customers are known: see `dispersion.py`.
"""

from pipeline.engines import Engine, WorkingTable
from pipeline.statements import Sql, load, sql

# The most often that a run on unrelated items may report anything. For `compare` and `sequences`, it is the
# false discovery rate.
ERROR_RATE = 0.05
# The expected counts are themselves a few percent out, and enough baskets would prove that much of anything. So each is
# first moved towards the real count by this factor.
_MODEL_ERROR = 1.05


def critical_values(engine: Engine, items: WorkingTable, min_counts: WorkingTable, longest: int) -> WorkingTable:
    """Create (group_key, length, critical_value), for itemsets of 2 up to `longest` items."""
    query = load("findings/critical_values", items=items, min_counts=min_counts, longest=longest, error_rate=ERROR_RATE)
    return engine.create("critical_values", query)


def is_above_chance(expected: Sql) -> Sql:
    """A test that `count` is significantly above the expected count.

    It needs the columns `dispersion`, `error` and `critical_value` too.
    """
    return _is_significant(surprisal_above_chance(expected))


def surprisal_above_chance(expected: Sql) -> Sql:
    """The surprisal of so high a `count`, which is 0 unless it is above the expected one."""
    values = _in_units(sql("$expected * $error", expected=expected, error=_MODEL_ERROR))
    return _surprisal(sql("$count > $mean", **values), sql("$mean / ($count + 1)", **values), values)


def check_pairs(engine: Engine, pairs: Sql, items: WorkingTable, critical: WorkingTable) -> WorkingTable:
    """Test pairs, (prefix_id, item_id, count, expected, dispersion, error), in both directions.

    The new table adds `direction`: 1 if the two sell together, -1 if they are kept apart, and otherwise 0, as it is
    for any pair with a fee.
    """
    values = _in_units(sql("expected / $error", error=_MODEL_ERROR))
    query = load(
        "findings/pairs/tested_pairs",
        pairs=pairs,
        items=items,
        critical_values=critical,
        is_above_chance=is_above_chance(sql("expected")),
        is_below_chance=_is_significant(
            _surprisal(sql("$count < $mean", **values), sql("$count / $mean", **values), values)
        ),
    )
    return engine.create("tested_pairs", query)


def _in_units(mean: Sql) -> dict[str, Sql]:
    """Give the `count` and the `mean` in units that vary as a Poisson count does.

    The `error` of the factor for days and stores adds to the variance, so that no number of baskets can outweigh it.
    """
    unit = sql("(dispersion + error * error * $mean)", mean=mean)
    return {"count": sql("(count / $unit)", unit=unit), "mean": sql("($mean / $unit)", mean=mean, unit=unit)}


def _is_significant(surprisal: Sql) -> Sql:
    return sql("($surprisal >= critical_value)", surprisal=surprisal)


def _surprisal(is_in_the_tail: Sql, ratio: Sql, values: dict[str, Sql]) -> Sql:
    """The p-value is bounded by a geometric series, from the count's probability and the next term's ratio to it."""
    template = "$mean - $count * ln($mean) + lgamma($count + 1) + ln(1 - $ratio)"
    surprisal = sql(template, ratio=ratio, **values)
    return sql("CASE WHEN $test THEN $surprisal ELSE 0 END", test=is_in_the_tail, surprisal=surprisal)
