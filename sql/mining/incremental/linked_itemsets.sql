-- One row per itemset of two or more items, with the columns of Apriori's levels: an id, its prefix's, and its last item.
-- The last item is the commonest, which comes first in `item_ids`. A pair's prefix is an item, whose id is the item's own.
WITH numbered AS (
    SELECT CAST($max_item_id + row_number() OVER () AS INTEGER) AS itemset_id, * FROM ($itemsets)
)
SELECT
    whole.*,
    coalesce(prefix.itemset_id, whole.item_ids[2]) AS prefix_id,
    whole.item_ids[1] AS item_id,
    len(whole.item_ids) AS length
FROM numbered AS whole LEFT JOIN numbered AS prefix ON prefix.item_ids = whole.item_ids[2:]
