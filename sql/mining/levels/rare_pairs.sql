-- Level 2: one row per frequent pair whose rarer item is from $first to $last.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH candidates AS (
    -- Join each line to the commoner items of its basket.
    SELECT $columns CAST(first_item AS INTEGER) AS first_item, unnest(partners) AS partner
    FROM $tails
    WHERE $has_a_bucket
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT first_item AS prefix_id, CAST(partner AS INTEGER) AS item_id, $counts
FROM candidates
WHERE $is_in_a_bucket
    AND $are_unrelated
GROUP BY first_item, partner
HAVING $is_kept
