-- One row per itemset of one item, and part of the baskets that holds it.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash table on them.
SELECT itemset_id, part, count(*) AS count
FROM (SELECT part, unnest(item_ids) AS item_id FROM ($baskets))
JOIN (SELECT itemset_id, item_ids[1] AS item_id FROM ($itemsets) WHERE len(item_ids) = 1) USING (item_id)
GROUP BY itemset_id, part
