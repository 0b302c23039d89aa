-- One row per rule to feature. Of the rules over the same items, the one of highest lift stands for all.
WITH distinct_rules AS (
    SELECT rule_id, consequent
    FROM $rules
    WHERE rule_id <= $first AND NOT is_redundant AND p_value <= $p_value
    QUALIFY row_number() OVER (PARTITION BY list_sort(antecedent || consequent) ORDER BY rule_id) = 1
)
SELECT rule_id
FROM distinct_rules
QUALIFY row_number() OVER (PARTITION BY consequent ORDER BY rule_id) <= $per_consequent
ORDER BY rule_id
LIMIT $most
