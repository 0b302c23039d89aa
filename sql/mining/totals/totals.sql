-- One row per itemset, with the sums of its totals in all the batches. With units, one per itemset and unit that holds it.
WITH summed AS (
    SELECT $unit node, $sums FROM $parts GROUP BY $unit node
)
SELECT itemsets.* EXCLUDE (node), $unit $totals
FROM $itemsets AS itemsets $join summed USING (node)
