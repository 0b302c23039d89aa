-- One row per item, frequent or not.
SELECT $groups item_id, item, label, count, count / baskets AS support
FROM $items
ORDER BY item_id
