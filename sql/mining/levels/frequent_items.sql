-- Level 1: the items that enough baskets hold. An item's id is also that of its itemset.
SELECT item_id AS itemset_id, 0 AS prefix_id, item_id, count$target_count
FROM $items
WHERE $tested >= min_count
