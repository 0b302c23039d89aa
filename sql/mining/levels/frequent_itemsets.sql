-- Level $k: join the frequent $smaller-itemsets that share a prefix, count the baskets that hold both,
-- and keep the candidates that have enough.
-- Joins as written: with groups, the planner would build its table on the itemsets, not on the few items.
WITH frequent AS (
    SELECT
        a.itemset_id AS prefix_id,
        b.item_id,
        CAST(sum(
            $shared
        ) AS BIGINT) AS count$target_count
    FROM $bitmaps AS a
    JOIN $bitmaps AS b ON a.prefix_id = b.prefix_id AND a.block = b.block
    WHERE a.item_id > b.item_id$is_allowed
    GROUP BY a.itemset_id, b.item_id
    HAVING $tested >= $min_count
)
$numbered
