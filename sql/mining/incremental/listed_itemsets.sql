-- One row per itemset of two or more items, with its items as an ascending list.
WITH RECURSIVE grown AS (
    SELECT itemset_id, [item_id] AS item_ids, count FROM $frequent_items
    UNION ALL
    SELECT larger.itemset_id, [larger.item_id] || item_ids, larger.count
    FROM grown JOIN ($itemsets) AS larger ON larger.prefix_id = grown.itemset_id
)
SELECT item_ids, count, CAST(0 AS DECIMAL(38, 8)) AS revenue
FROM grown
WHERE len(item_ids) > 1
