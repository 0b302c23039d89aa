-- Level $k: one row per frequent itemset of $k items, in one batch of the prefixes.
-- Joins as written: with groups, the planner would build its hash table on the itemsets, and not on the few items.
WITH candidates AS (
    -- Join the frequent itemsets that differ only in their last item. There is a row for each block of baskets.
    SELECT
        a.itemset_id AS prefix_id,
        b.item_id,
        a.block,
        $shared_bits AS shared_baskets
    FROM $bitmaps AS a JOIN $bitmaps AS b ON a.prefix_id = b.prefix_id AND a.block = b.block
    WHERE a.item_id > b.item_id
        AND a.prefix_id % $batches = $batch AND b.prefix_id % $batches = $batch
        AND $are_unrelated
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT prefix_id, item_id, $counts
FROM candidates
GROUP BY prefix_id, item_id
HAVING $tested_count >= $min_count
