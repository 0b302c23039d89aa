-- Level 2, among the $last_item commonest items: join each line of a basket to the commoner ones, and count the pairs.
-- The remainders change no id. They show how few ids there are, so that the counters can be an array.
WITH pairs AS (
    SELECT first_item % $slots AS first_item, unnest(partners) AS partner$is_target
    FROM $tails
),
frequent AS (
    SELECT
        CAST(first_item AS INTEGER) AS prefix_id,
        CAST(partner % $slots AS INTEGER) AS item_id,
        count(*) AS count$target_count
    FROM pairs
    $where
    GROUP BY first_item, partner % $slots
    HAVING $tested >= $min_count
)
$numbered
