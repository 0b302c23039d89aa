-- One row per itemset that was asked for, with its items in ascending order, and the number of its node.
SELECT CAST(row_number() OVER () AS INTEGER) AS node, * REPLACE (list_sort(item_ids) AS item_ids)
FROM (
$itemsets
)
