-- One row per rule that any sample found, with the ids of the items of each side.
WITH rules AS MATERIALIZED (
    SELECT CAST(row_number() OVER () AS INTEGER) AS rule_id, *
    FROM (
        SELECT antecedent, consequent, arg_min(rule, sample_id) AS rule FROM $mined_rules GROUP BY antecedent, consequent
    )
),
numbered AS (
    SELECT
        rule_id,
        list_sort(list(item_id) FILTER (is_left)) AS left_ids,
        list_sort(list(item_id) FILTER (NOT is_left)) AS right_ids,
        bool_or(is_fee) AS has_fee
    FROM (
        SELECT rule_id, unnest(antecedent) AS item, true AS is_left FROM rules
        UNION ALL
        SELECT rule_id, unnest(consequent), false FROM rules
    )
    JOIN $items USING (item)
    GROUP BY rule_id
)
SELECT
    numbered.*,
    list_sort(left_ids || right_ids) AS item_ids,
    antecedent,
    consequent,
    coalesce(rule, '{' || lhs.caption || '} -> {' || rhs.caption || '}') AS rule
FROM rules
JOIN numbered USING (rule_id)
JOIN $captions AS lhs ON lhs.item_id = left_ids[1]
JOIN $captions AS rhs ON rhs.item_id = right_ids[1]
