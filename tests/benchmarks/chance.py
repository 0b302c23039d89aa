"""How often a run finds anything where nothing is related, and how many planted pairs it finds."""

import numpy as np
import polars as pl

import pipeline
from tests.findings.shops import COLUMNS, EFFECTS, SHOP_COLUMNS, shop

HEADER = ("Workload", "Result")
ROLES = {"with the roles": SHOP_COLUMNS, "without": COLUMNS}
RULES = {"min_count": 10, "min_confidence": 0.05, "max_length": 3}
# The seeds are not among those on which the model was tuned.
SEEDS = range(100, 120)


def false_alarms(effects, **shape):
    alarms = {name: np.zeros(2, int) for name in ROLES}
    for rows in (shop(seed, effects, **shape) for seed in SEEDS):
        for name, roles in ROLES.items():
            pairs = pipeline.affinities(rows, **roles, quiet=True).pairs
            highlights = pipeline.rules(rows, **roles, **RULES, quiet=True).highlights
            alarms[name] += pairs["relation"].count() > 0, highlights.height > 0
    return [
        "; ".join(f"{name}, `affinities` {a} and `rules` {b}" for name, (a, b) in alarms.items())
        + f", of {len(SEEDS)} runs"
    ]


def power(effects):
    """Five pairs in each shop, each given to that share of 12,000 baskets."""
    planted, results = [(at, at + 20) for at in range(5, 40, 7)], []
    keys = pl.DataFrame([sorted(f"i{item}" for item in pair) for pair in planted], ["item_a", "item_b"], orient="row")
    for share in (0.003, 0.005, 0.01):
        found = dict.fromkeys(ROLES, 0)
        for rows in (shop(seed, effects, pairs=planted, share=share) for seed in SEEDS[:8]):
            for name, roles in ROLES.items():
                pairs = pipeline.affinities(rows, **roles, quiet=True).pairs
                found[name] += pairs.join(keys, on=keys.columns).filter(relation="together").height
        results.append(f"in {share:.1%}: {' and '.join(map(str, found.values()))}")
    return [f"Of 40 pairs, with the roles and without, {'; '.join(results)}"]


WORKLOADS = {
    "null-all": lambda: false_alarms(EFFECTS),
    "null-large": lambda: false_alarms(
        ("seasons", "launches", "ranges", "loyalty"), baskets=60_000, items=150, customers=2_000
    ),
    "null-small": lambda: false_alarms(EFFECTS, baskets=3_000, items=40, customers=50),
    "power-plain": lambda: power(()),
    "power-all": lambda: power(EFFECTS),
}
