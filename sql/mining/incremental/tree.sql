-- One row per itemset of two or more items, as the levels have it: its prefix, and its commonest item.
WITH numbered AS (
    SELECT CAST($last_item + row_number() OVER () AS INTEGER) AS itemset_id, * FROM ($itemsets)
)
SELECT
    whole.*,
    coalesce(prefix.itemset_id, whole.item_ids[2]) AS prefix_id,
    whole.item_ids[1] AS item_id,
    len(whole.item_ids) AS length
FROM numbered AS whole LEFT JOIN numbered AS prefix ON prefix.item_ids = whole.item_ids[2:]
