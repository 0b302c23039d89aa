-- One row per group, from the largest: its baskets and its rules.
WITH grouped_rules (group_key) AS (
    SELECT $group FROM $table
),
sizes AS (
    $sizes
),
rule_counts AS (
    SELECT group_key, count(*) AS rules FROM grouped_rules GROUP BY group_key
)
SELECT sizes.group_key, sizes.baskets, coalesce(rule_counts.rules, 0) AS rules
FROM sizes
LEFT JOIN rule_counts ON rule_counts.group_key IS NOT DISTINCT FROM sizes.group_key
ORDER BY sizes.baskets DESC, sizes.group_key
