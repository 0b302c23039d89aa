-- The rest of level 2: the pairs in a promising bucket.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its tables on them.
WITH basket_items AS (
    SELECT item_ids, unnest(item_ids) AS first_item$is_target FROM $baskets
),
pairs AS (
    SELECT first_item, unnest(item_ids) AS partner$is_target
    FROM basket_items
    WHERE first_item IN (SELECT first_item FROM $promising_buckets)$is_in_batch
),
frequent AS (
    SELECT first_item AS prefix_id, partner AS item_id, count(*) AS count$target_count
    FROM pairs
    WHERE partner < first_item$is_allowed
      AND CAST(first_item AS BIGINT) * $buckets + partner % $buckets
          IN (SELECT CAST(first_item AS BIGINT) * $buckets + bucket FROM $promising_buckets)
    GROUP BY first_item, partner
    HAVING $tested >= $min_count
)
$numbered
