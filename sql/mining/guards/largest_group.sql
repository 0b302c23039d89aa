-- One row: an item of the group that has the most itemsets at a level.
SELECT min(item_id) AS example_item
FROM $level JOIN $items USING (item_id)
GROUP BY group_key
ORDER BY count(*) DESC, example_item
LIMIT 1
