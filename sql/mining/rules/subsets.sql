-- One row per itemset of a level and item in it, with the subset that lacks that item.
-- Without its last item, an itemset is its prefix. Without any other, it is a subset of its prefix, plus the last item.
-- Joins as written: a level must meet its prefixes' subsets before the last item, which alone matches far too much.
SELECT whole.itemset_id, whole.count, whole.item_id, subset.itemset_id AS subset_id, subset.count AS subset_count
FROM $level AS whole
JOIN $smaller AS subset ON subset.itemset_id = whole.prefix_id
UNION ALL
SELECT whole.itemset_id, whole.count, part.item_id, subset.itemset_id AS subset_id, subset.count AS subset_count
FROM $subsets AS part
JOIN $level AS whole ON whole.prefix_id = part.itemset_id
JOIN $smaller AS subset ON subset.prefix_id = part.subset_id AND subset.item_id = whole.item_id
