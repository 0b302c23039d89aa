-- One row per highlight.
WITH chosen AS (
    SELECT * FROM $shortlist JOIN ($picks) USING (group_id, place)
),
sides AS (
    SELECT
        item_ids,
        list(item ORDER BY item) AS items,
        string_agg(caption, ', ' ORDER BY item) AS caption
    FROM (SELECT item_ids, unnest(item_ids) AS item_id FROM (SELECT DISTINCT unnest([left_ids, right_ids]) AS item_ids FROM chosen))
    JOIN $item_order USING (item_id)
    GROUP BY item_ids
)
SELECT
    $groups
    rank,
    lhs.items AS antecedent,
    rhs.items AS consequent,
    '{' || lhs.caption || '} -> {' || rhs.caption || '}' AS rule,
    count,
    count / antecedent_count AS confidence,
    CAST(count AS DOUBLE) * baskets / (CAST(antecedent_count AS DOUBLE) * consequent_count) AS lift,
    adjusted_lift,
    revenue,
    customers,
    nullif(family, 0) AS family,
    rule_id,
    score,
    revenue * (1 - 1 / adjusted_lift) AS excess_revenue,
    is_across
FROM chosen
JOIN sides AS lhs ON lhs.item_ids = left_ids
JOIN sides AS rhs ON rhs.item_ids = right_ids
ORDER BY group_id, rank
