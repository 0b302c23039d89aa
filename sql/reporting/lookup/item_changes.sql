-- One row per item asked for and each of its few surest changes.
WITH significant (group_key, antecedent, consequent, confidence, other_confidence, p_value) AS (
    SELECT $group, antecedent, consequent, confidence, other_confidence, p_value FROM $table WHERE is_significant
)
SELECT group_key, [item], antecedent, consequent, round(100 * confidence), round(100 * other_confidence)
FROM significant, unnest(antecedent || consequent) AS sides(item)
WHERE item IN (SELECT item FROM ($items))
QUALIFY row_number() OVER (PARTITION BY item ORDER BY p_value, antecedent, consequent, group_key) <= $per_item
ORDER BY p_value, antecedent, consequent, group_key, item
LIMIT $most
