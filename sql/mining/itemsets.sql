-- One row per frequent itemset.
SELECT items, length, count, count / $baskets AS support
FROM named_itemsets JOIN frequent_itemsets USING (itemset_id)
