-- One row per pair that no itemset may hold: an item and one of its groups, or a group and one above it.
WITH lineage AS (
    SELECT item, item AS member FROM $hierarchy UNION SELECT item, item_group FROM $hierarchy
),
related AS (
    SELECT DISTINCT a.member AS one, b.member AS other FROM lineage AS a JOIN lineage AS b USING (item)
)
SELECT rarer.item_id AS rarer_id, commoner.item_id AS commoner_id
FROM related
JOIN $items AS rarer ON rarer.item = one
JOIN $items AS commoner ON commoner.item = other AND commoner.group_key = rarer.group_key
WHERE rarer.item_id > commoner.item_id
