-- One row per item and group in which anyone came back for it, from the group with the most buyers of it.
WITH items (group_key, item, customers, repeat_share, median_days) AS (
    SELECT $group, item, customers, repeat_share, median_days FROM $table
)
SELECT
    group_key, item, [], [], CAST(round(customers * repeat_share) AS BIGINT), customers, median_days,
    row_number() OVER (PARTITION BY item ORDER BY customers DESC, group_key) AS place
FROM items
WHERE repeat_share > 0
