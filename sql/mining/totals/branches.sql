-- One row per branch into a level of the prefix tree. A node adds its commonest item, the first in its list, to its prefix.
SELECT nodes.node, prefixes.node AS prefix, nodes.item_ids[1] AS item_id, nodes.item_ids[-1] AS first_item, true AS is_new
FROM $nodes AS nodes JOIN $prefixes AS prefixes ON prefixes.item_ids = nodes.item_ids[2:]
UNION ALL
-- A shorter itemset leads to itself, by an item that it has already, so that its matches reach the last level.
SELECT node, node, item_ids[1], item_ids[-1], false
FROM $itemsets
WHERE len(item_ids) < $k
