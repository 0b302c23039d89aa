-- Level 2, for the first items from $first to $last: join each line of a basket to the commoner ones, and count the pairs.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its tables on them.
WITH pairs AS (
    SELECT CAST(first_item AS INTEGER) AS first_item, unnest(partners) AS partner$is_target
    FROM $tails
    $has_hope
),
frequent AS (
    SELECT first_item AS prefix_id, CAST(partner AS INTEGER) AS item_id, count(*) AS count$target_count
    FROM pairs
    $where
    GROUP BY first_item, partner
    HAVING $tested >= $min_count
)
$numbered
