"""Counts the rules customer by customer, so that the tests can take customers as the independent units.

A household that buys two items together every week is one piece of evidence, and not fifty. The variance that allows
for this needs only sums, over the customers, of the products of their counts. A basket with no customer is a unit of
its own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.findings.changes.counting import count_itemsets
from pipeline.sales.accounts import known_customer, shared_accounts
from pipeline.statements import Hint, Sql, load, sql
from pipeline.text import listed

# Customers are counted in batches of about so many pairs of items, which bounds the memory.
_PAIRS_IN_A_BATCH = 8_000_000


@dataclass(frozen=True)
class RuleCounts:
    # (itemset_id, sample_id, count)
    totals: WorkingTable
    # (whole_id, part_id, sample_id, within, across), as `products.sql` says. It has no rows without customers.
    products: WorkingTable
    remarks: Sequence[str]


def count_rules(
    engine: DuckDB, baskets: WorkingTable, samples: WorkingTable, itemsets: WorkingTable, rules: WorkingTable
) -> RuleCounts:
    """Count each itemset in each sample, and sum the products that the rules' tests need."""
    shared = shared_accounts(engine, baskets)
    tables = {"baskets": baskets, "samples": samples}
    units = engine.create("units", load("findings/changes/units", known_customer=known_customer(shared), **tables))
    needed = engine.create("needed_products", load("findings/changes/needed_products", rules=rules))
    query = "SELECT sum(len(item_ids) * (len(item_ids) + 1) // 2) FROM $baskets WHERE customer IS NOT NULL"
    (pairs,) = engine.row(sql(query, baskets=baskets))
    batches, totals, products = math.ceil((pairs or 1) / _PAIRS_IN_A_BATCH), None, None
    for batch in range(batches):
        counts = _count_batch(engine, baskets, units, itemsets, batch, batches)
        query = "SELECT itemset_id, sample_id, sum(count) AS count FROM $counts GROUP BY ALL"
        totals = _add(engine, totals, "batch_totals", sql(query, counts=counts))
        of_customers = counts if pairs else sql("(FROM $counts LIMIT 0)", counts=counts)
        multiplied = load("findings/changes/products", counts=of_customers, needed=needed)
        products = _add(engine, products, "batch_products", multiplied.hinted(Hint.JOINS_AS_WRITTEN))
        engine.drop(counts)
    query = "SELECT itemset_id, sample_id, sum(count)::BIGINT AS count FROM $totals GROUP BY ALL"
    totals = engine.create("sample_counts", sql(query, totals=totals))
    query = """SELECT whole_id, part_id, sample_id, sum(within)::BIGINT AS within, sum(across)::BIGINT AS across
        FROM $products GROUP BY ALL"""
    products = engine.create("products", sql(query, products=products))
    engine.drop("batch_totals", "batch_products")
    remark = f"Taken for no customer, as one could hardly have so many baskets: the account {listed(shared)}."
    return RuleCounts(totals, products, [remark] if shared else [])


def add_design_effects(
    engine: DuckDB, both_sides: WorkingTable, counts: RuleCounts, samples: WorkingTable
) -> WorkingTable:
    """Add `design_effect` and `reverse_design_effect`: how many baskets count as one. Without customers, both are 1."""
    query = load("findings/changes/design_effects", both_sides=both_sides, products=counts.products, samples=samples)
    effects = engine.create("design_effects", query)
    query = load("findings/changes/with_design_effects", both_sides=both_sides, effects=effects)
    table = engine.create("weighted_sides", query)
    engine.drop(both_sides, effects, counts.products)
    return table


def _add(engine: DuckDB, table: WorkingTable | None, name: str, rows: Sql) -> WorkingTable:
    return engine.append(table, rows) if table else engine.create(name, rows)


def _count_batch(
    engine: DuckDB, baskets: WorkingTable, units: WorkingTable, itemsets: WorkingTable, batch: int, batches: int
) -> WorkingTable:
    """Create (itemset_id, sample_id, unit, count) for one batch of the units."""
    query = """SELECT part, item_ids FROM $baskets AS baskets JOIN $units AS units
        ON units.sample_id = baskets.sample_id AND units.customer IS NOT DISTINCT FROM baskets.customer
        WHERE abs(unit) % $batches = $batch"""
    parted = sql(query, baskets=baskets, units=units, batches=batches, batch=batch)
    by_part = count_itemsets(engine, "part_counts", parted, sql("FROM $itemsets", itemsets=itemsets))
    query = """SELECT itemset_id, sample_id, unit, count
        FROM $counts JOIN (SELECT DISTINCT part, sample_id, unit FROM $units) USING (part)"""
    counts = engine.create("unit_counts", sql(query, counts=by_part, units=units).hinted(Hint.ROWS_IN_ANY_ORDER))
    engine.drop(by_part)
    return counts
