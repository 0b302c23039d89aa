-- One row per item asked for and each of its few surest changes, with the changed links first.
WITH any_release AS (
    SELECT * FROM $table UNION ALL BY NAME SELECT '' AS cause, false AS has_fee WHERE false
),
significant (group_key, antecedent, consequent, confidence, other_confidence, p_value, is_other) AS (
    SELECT $group, antecedent, consequent, confidence, other_confidence, p_value, cause IS DISTINCT FROM 'link'
    FROM any_release
    WHERE is_significant AND has_fee IS NOT TRUE
)
SELECT group_key, [item], antecedent, consequent, round(100 * confidence), round(100 * other_confidence)
FROM significant, unnest(antecedent || consequent) AS sides(item)
WHERE item IN (SELECT item FROM ($items))
QUALIFY row_number() OVER (PARTITION BY item ORDER BY is_other, p_value, antecedent, consequent, group_key) <= $per_item
ORDER BY is_other, p_value, antecedent, consequent, group_key, item
LIMIT $most
