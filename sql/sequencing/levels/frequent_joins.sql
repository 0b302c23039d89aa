-- Level $k: one row per frequent sequence of $k items in one batch, as the two shorter ones that were joined.
-- Joins as written: the matches are the larger side of each join.
WITH candidates AS (
    -- Join each match to the same customer's matches that continue it. There is a branch for each tier of customers.
$candidates
)
-- Count the customers who show each candidate, and prune those that have too few.
SELECT sequence_id, sibling, count(*) AS count
FROM candidates
GROUP BY sequence_id, sibling
HAVING count(*) >= $min_count
