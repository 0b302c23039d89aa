-- One row per item, with the count that its group's itemsets need in this search.
SELECT items.*, min_count
FROM $items AS items JOIN $thresholds AS thresholds USING (group_key)
