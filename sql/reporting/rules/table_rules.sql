-- One row per rule that the report's table has room for. Lift alone would fill it with the rarest rules of one group, so
-- groups and measures take turns to add their best.
WITH measured (rule_id, group_key, is_redundant, count, confidence, revenue) AS (
    SELECT rule_id, $group, is_redundant, count, confidence, revenue FROM $rules
)
SELECT rule_id
FROM measured
ORDER BY
    is_redundant,
    least(
        row_number() OVER (PARTITION BY group_key, is_redundant ORDER BY rule_id),
        row_number() OVER (PARTITION BY group_key, is_redundant ORDER BY count DESC, rule_id),
        row_number() OVER (PARTITION BY group_key, is_redundant ORDER BY confidence DESC, count DESC, rule_id),
        row_number() OVER (PARTITION BY group_key, is_redundant ORDER BY revenue DESC, rule_id)
    ),
    rule_id
LIMIT $most
