-- One row per node of a level, with its prefix's node and the item that it adds to that, which is its commonest.
SELECT nodes.node, prefixes.node AS prefix, nodes.item_ids[1] AS item_id
FROM $nodes AS nodes JOIN $prefixes AS prefixes ON prefixes.item_ids = nodes.item_ids[2:]
