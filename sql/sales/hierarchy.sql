-- One row per item and group above it.
SELECT DISTINCT item, item_group, tier
FROM (SELECT $item AS item, unnest($groups) AS item_group, generate_subscripts($groups, 1) AS tier FROM $table) AS cells
WHERE item IS NOT NULL AND item_group IS NOT NULL
