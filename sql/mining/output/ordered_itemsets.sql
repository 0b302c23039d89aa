-- One row per frequent itemset: its items' places, and its own place when all are in the order of their items.
-- Joins as written: a view of several levels has no size that the planner can see.
WITH members AS (
    SELECT itemset_id, list_sort(list(place)) AS places
    FROM $subsets JOIN $item_order USING (item_id)
    GROUP BY itemset_id
)
SELECT itemset_id, places, CAST(row_number() OVER (ORDER BY places) AS INTEGER) AS place
FROM members
