-- One row per item and each of its changes, from the surest, with the changed links first.
WITH any_release AS (
    SELECT * FROM $table UNION ALL BY NAME SELECT '' AS cause, false AS has_fee WHERE false
),
significant (
    group_key, antecedent, consequent, confidence, antecedent_count, other_confidence, other_antecedent_count, p_value, is_other
) AS (
    SELECT
        $group, antecedent, consequent, confidence, antecedent_count, other_confidence, other_antecedent_count, p_value,
        cause IS DISTINCT FROM 'link'
    FROM any_release
    WHERE is_significant AND has_fee IS NOT TRUE
)
SELECT
    group_key, item, antecedent, consequent,
    round(100 * confidence), antecedent_count, round(100 * other_confidence), other_antecedent_count,
    row_number() OVER (PARTITION BY item ORDER BY is_other, p_value, antecedent, consequent, group_key) AS place
FROM significant, unnest(antecedent || consequent) AS sides(item)
