-- One row per basket to suggest for, numbered, with its group. That is null if `affinities` never saw the group.
SELECT CAST(row_number() OVER (ORDER BY basket_key) AS INTEGER) AS case_id, basket_key, group_id, item_ids, len(item_ids) AS size
FROM $baskets LEFT JOIN (SELECT DISTINCT group_text, group_id FROM $items) ON group_text = $group
ORDER BY case_id
