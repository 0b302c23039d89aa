-- One row per group, from the largest: its baskets and its rules.
WITH found (group_key) AS (
    SELECT $group FROM $rules
),
sizes AS (
    $sizes
),
yields AS (
    SELECT group_key, count(*) AS rules FROM found GROUP BY group_key
)
SELECT sizes.group_key, sizes.baskets, coalesce(yields.rules, 0)
FROM sizes
LEFT JOIN yields ON yields.group_key IS NOT DISTINCT FROM sizes.group_key
ORDER BY sizes.baskets DESC, sizes.group_key
