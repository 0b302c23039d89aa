-- Level 2: one row per frequent pair of the $last commonest items.
-- The remainders change no id. They show DuckDB how few ids there are, so that its counters can be an array.
WITH candidates AS (
    -- Join each line to the commoner items of its basket.
    SELECT $columns first_item % $slots AS first_item, unnest(partners) AS partner
    FROM $tails
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT CAST(first_item AS INTEGER) AS prefix_id, CAST(partner % $slots AS INTEGER) AS item_id, $counts
FROM candidates
WHERE $are_unrelated
GROUP BY first_item, partner % $slots
HAVING $is_kept
