-- One row per frequent itemset, with its items' places, in the order of those. A key for each sorts faster than the list.
-- Joins as written: a view of several levels has no size that the planner can see.
WITH members AS (
    SELECT itemset_id, list_sort(list(place)) AS places
    FROM $subsets JOIN $item_order USING (item_id)
    GROUP BY itemset_id
)
SELECT itemset_id, places
FROM members
ORDER BY $keys
