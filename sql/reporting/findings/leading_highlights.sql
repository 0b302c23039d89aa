-- One row per highlight to show. Groups take turns. A set of items that stands out in several is given once or,
-- with repeats, again after all the others.
WITH grouped (
    group_key, rank, score, items, antecedent, consequent, rule, count, confidence, lift, adjusted_lift, revenue, customers, family
) AS (
    SELECT
        $group, rank, score, list_sort(antecedent || consequent), antecedent, consequent, rule, count, confidence, lift,
        adjusted_lift, revenue, customers, family, $excess_revenue AS excess_revenue
    FROM $table
    WHERE $is_wanted
),
sets AS (
    SELECT
        *,
        count(*) OVER () AS total,
        count(*) OVER (PARTITION BY items) - 1 AS other_groups,
        row_number() OVER (PARTITION BY items ORDER BY rank, score DESC, group_key) > 1 AS is_repeat
    FROM grouped
),
families AS (
    SELECT family, any_value(name) AS family_name, count(*) AS family_size FROM $families GROUP BY family
)
SELECT *
FROM sets LEFT JOIN families USING (family)
WHERE $with_repeats OR NOT is_repeat
ORDER BY is_repeat, rank, score DESC, group_key
LIMIT $most
