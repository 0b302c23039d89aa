-- One row per itemset of $k items that reaches its group's threshold.
SELECT itemset_id, prefix_id, item_id, tree.count
FROM $tree AS tree JOIN $items USING (item_id)
WHERE length = $k AND tree.count >= min_count
