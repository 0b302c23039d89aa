-- One row per itemset, with its expected count corrected for days and stores. A single item has no factor.
SELECT
    itemset_id,
    expected * coalesce(factor, 1) AS expected,
    ratio / coalesce(factor, 1) AS ratio,
    coalesce(factors.error, 0) AS error
FROM $expected
JOIN ($itemsets) USING (itemset_id)
LEFT JOIN $factors AS factors USING (prefix_id, item_id)
