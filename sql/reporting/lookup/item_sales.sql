-- One row per item and group, from the group that buys it most: its baskets of all there, and its rank of all the items.
WITH ranked (group_key, item, count, baskets, rank, items) AS (
    SELECT
        $group, item, count, $baskets, rank() OVER (PARTITION BY $group ORDER BY count DESC), count(*) OVER (PARTITION BY $group)
    FROM $table
)
SELECT
    group_key, item, [], [], count, baskets, rank, items,
    row_number() OVER (PARTITION BY item ORDER BY count DESC, group_key) AS place
FROM ranked
