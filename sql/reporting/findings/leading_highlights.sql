-- One row per highlight to show. Groups take turns, and a set of items that stands out in several is given once.
WITH grouped (
    group_key, rank, score, items, antecedent, consequent, rule, count, confidence, lift, adjusted_lift, revenue, customers, family
) AS (
    SELECT
        $group, rank, score, list_sort(antecedent || consequent), antecedent, consequent, rule, count, confidence, lift,
        adjusted_lift, revenue, customers, family, $excess_revenue AS excess_revenue
    FROM $table
    WHERE $is_wanted
),
distinct_sets AS (
    SELECT *, count(*) OVER (PARTITION BY items) - 1 AS other_groups
    FROM grouped
    QUALIFY row_number() OVER (PARTITION BY items ORDER BY rank, score DESC, group_key) = 1
),
families AS (
    SELECT family, any_value(name) AS family_name, count(*) AS family_size FROM $families GROUP BY family
)
SELECT *
FROM distinct_sets LEFT JOIN families USING (family)
ORDER BY rank, score DESC, group_key
LIMIT $most
