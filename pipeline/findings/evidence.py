"""When a count is beyond chance, allowing for everything that was searched."""

from pipeline.engines import Engine, WorkingTable
from pipeline.statements import Sql, load, sql

# The most often that a run on unrelated items may report anything.
RISK = 0.05
# The model of chance is itself a few percent out, and enough baskets would prove that much of anything.
_MARGIN = 1.05
# Minus the logarithm of a bound on the Poisson tail: its first term, as if the others fell no faster than the second.
_SURPRISE = "$mean - count * ln($mean) + lgamma(count + 1) + ln(1 - $decay)"


def bars(engine: Engine, items: WorkingTable, thresholds: WorkingTable, longest: int) -> WorkingTable:
    """(group_key, length, bar)"""
    return engine.create("bars", load("findings/bars", items=items, thresholds=thresholds, longest=longest, risk=RISK))


def is_above(expected: Sql) -> Sql:
    """A test on `count` and `bar`."""
    mean = sql("($expected * $margin)", expected=expected, margin=_MARGIN)
    surprise = sql(_SURPRISE, mean=mean, decay=sql("$mean / (count + 1)", mean=mean))
    return sql("CASE WHEN count > $mean THEN $surprise >= bar ELSE false END", mean=mean, surprise=surprise)


def tested_pairs(engine: Engine, pairs: Sql, items: WorkingTable, bars: WorkingTable) -> WorkingTable:
    """(prefix_id, item_id, count, expected, direction), where the direction is 1 for together, -1 for apart, or 0."""
    mean = sql("(expected / $margin)", margin=_MARGIN)
    surprise = sql(_SURPRISE, mean=mean, decay=sql("count / $mean", mean=mean))
    is_below = sql("CASE WHEN count < $mean THEN $surprise >= bar ELSE false END", mean=mean, surprise=surprise)
    tests = {"is_above": is_above(sql("expected")), "is_below": is_below}
    return engine.create("tested_pairs", load("findings/tested_pairs", pairs=pairs, items=items, bars=bars, **tests))
