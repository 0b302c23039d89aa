-- One row per itemset, with its totals summed over the batches. If they are split, one per itemset and value that holds it.
WITH summed AS (
    SELECT $split_by node, $sums FROM $batch_totals GROUP BY $split_by node
)
SELECT itemsets.* EXCLUDE (node), $split_by $totals
FROM $itemsets AS itemsets $join summed USING (node)
