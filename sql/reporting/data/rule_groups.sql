-- One row per group, from the largest: its baskets, its rules, and its rule of highest lift that is not redundant.
WITH found (group_key, rule_id, is_redundant) AS (
    SELECT $group, rule_id, is_redundant FROM $rules
),
sizes AS (
    $sizes
),
yields AS (
    SELECT group_key, count(*) AS rules, min(rule_id) FILTER (NOT is_redundant) AS best FROM found GROUP BY group_key
)
SELECT sizes.group_key, sizes.baskets, coalesce(yields.rules, 0), best
FROM sizes
LEFT JOIN yields ON yields.group_key IS NOT DISTINCT FROM sizes.group_key
ORDER BY sizes.baskets DESC, sizes.group_key
