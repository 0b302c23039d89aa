-- One row per itemset that was asked for, with its items in ascending order, and the number of its node.
-- Joins as written: the caller's query may need that, and only this first comment can ask for it.
SELECT CAST(row_number() OVER () AS INTEGER) AS node, * REPLACE (list_sort(item_ids) AS item_ids)
FROM (
$itemsets
)
