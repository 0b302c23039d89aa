-- One row per rule asked for. The ids are literals, which DuckDB filters on before it computes any p-value.
SELECT
    rule_id, $group, antecedent, consequent, count, antecedent_count, consequent_count, support, confidence, lift,
    leverage, conviction, jaccard, kulczynski, p_value, revenue, is_redundant, $adjusted_lift
FROM $rules
WHERE rule_id IN ($ids)
ORDER BY rule_id
