-- One row per item, frequent or not.
SELECT item_id, item, label, count, count / $baskets AS support
FROM item_names JOIN item_counts USING (item_id)
ORDER BY item_id
