-- One row per highlight to show.
WITH grouped (group_key, rank, score, items, adjusted_lift, lift, confidence, count, revenue, customers, rule, family) AS (
    SELECT
        $group, rank, score, list_sort(antecedent || consequent), adjusted_lift, lift, confidence, count, revenue, customers,
        rule, family
    FROM $table
),
distinct_sets AS (
    SELECT *, count(*) OVER (PARTITION BY items) - 1 AS others
    FROM grouped
    QUALIFY row_number() OVER (PARTITION BY items ORDER BY rank, score DESC, group_key) = 1
),
sizes AS (
    SELECT family, any_value(name) AS name, count(*) AS size FROM $families GROUP BY family
)
SELECT group_key, adjusted_lift, lift, confidence, count, revenue, customers, rule, name, size, others
FROM distinct_sets LEFT JOIN sizes USING (family)
ORDER BY rank, score DESC, group_key
LIMIT $most
