-- One row per item asked for and each of the few groups that buy it most: its baskets, and its place among the items there.
WITH ranked (group_key, item, count, place) AS (
    SELECT $group, item, count, rank() OVER (PARTITION BY $group ORDER BY count DESC) FROM $table
)
SELECT group_key, [item], [], [], count, place
FROM ranked
WHERE item IN (SELECT item FROM ($items))
QUALIFY row_number() OVER (PARTITION BY item ORDER BY count DESC, group_key) <= $per_item
ORDER BY count DESC, item, group_key
