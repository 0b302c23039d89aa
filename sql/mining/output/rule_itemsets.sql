-- One row per itemset that some rule has, with its items' numbers.
-- Joins as written: otherwise the list of all items may be copied into every row.
SELECT itemset_id, list_select((SELECT list(item_id ORDER BY place) FROM $item_order), places) AS item_ids
FROM $ordered_itemsets SEMI JOIN (SELECT DISTINCT itemset_id FROM $rules) USING (itemset_id)
