-- Level 2, among the $last_item commonest items: join each basket to itself, and count the pairs.
-- The remainders change no id. They show how few ids there are, so that the counters can be an array.
WITH common AS (
    SELECT list_filter(item_ids, lambda id: id <= $last_item) AS item_ids$is_target FROM $baskets
),
-- UNNEST is ten times as slow in FROM as in SELECT.
basket_items AS (
    SELECT item_ids, unnest(item_ids) AS first_item$is_target FROM common
),
pairs AS (
    SELECT first_item, unnest(item_ids) AS partner$is_target FROM basket_items
),
frequent AS (
    SELECT
        CAST(CAST(first_item AS UINTEGER) % $slots AS INTEGER) AS prefix_id,
        CAST(CAST(partner AS UINTEGER) % $slots AS INTEGER) AS item_id,
        count(*) AS count$target_count
    FROM pairs
    WHERE partner < first_item$is_allowed
    GROUP BY CAST(first_item AS UINTEGER) % $slots, CAST(partner AS UINTEGER) % $slots
    HAVING $tested >= $min_count
)
$numbered
