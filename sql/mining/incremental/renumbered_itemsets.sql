-- One row per stored itemset, with this run's numbers for its items.
WITH members AS (
    SELECT itemset_id, unnest(item_ids) AS old_id, count, revenue FROM $stored
)
SELECT list_sort(list(item_id)) AS item_ids, any_value(count) AS count, any_value(revenue) AS revenue
FROM members JOIN $renumbering USING (old_id)
GROUP BY itemset_id
