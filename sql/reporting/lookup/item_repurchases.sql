-- One row per item asked for that anyone came back for, and each of the few groups with the most buyers of it.
WITH items (group_key, item, customers, repeat_share, median_days) AS (
    SELECT $group, item, customers, repeat_share, median_days FROM $table
)
SELECT group_key, [item], [], [], CAST(round(customers * repeat_share) AS BIGINT), customers, median_days
FROM items
WHERE repeat_share > 0 AND item IN (SELECT item FROM ($items))
QUALIFY row_number() OVER (PARTITION BY item ORDER BY customers DESC, group_key) <= $per_item
ORDER BY customers DESC, item, group_key
