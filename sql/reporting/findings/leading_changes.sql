-- One row per significant change, from the surest.
SELECT
    $group AS group_key, antecedent || consequent AS items, antecedent, consequent, rule, count, antecedent_count,
    other_count, other_antecedent_count
FROM $table
WHERE is_significant
ORDER BY p_value, abs(confidence - other_confidence) DESC, confidence DESC, rule, 1
LIMIT $most
