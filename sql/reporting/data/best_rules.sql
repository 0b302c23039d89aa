-- One row per rule to show, from the best.
WITH distinct_rules AS (
    SELECT rule_id, consequent, is_redundant
    FROM $rules
    WHERE rule_id <= $first AND p_value <= $p_value AND (NOT is_redundant OR isinf($p_value))
    QUALIFY row_number() OVER (PARTITION BY $alike ORDER BY is_redundant, rule_id) = 1
)
SELECT rule_id
FROM distinct_rules
QUALIFY row_number() OVER (PARTITION BY consequent ORDER BY is_redundant, rule_id) <= $per_consequent
ORDER BY is_redundant, rule_id
LIMIT $most
