-- One row per rule to print. Of two rules that swap the same sides, the more confident comes first, and stands for both.
-- With no limit on the p-value, redundant rules are let in too, but last.
SELECT $groups lift, confidence, support, count, revenue, rule
FROM $rules
WHERE rule_id <= $first AND p_value <= $p_value AND (NOT is_redundant OR isinf($p_value))
QUALIFY row_number() OVER (
    PARTITION BY $groups least(antecedent, consequent), greatest(antecedent, consequent) ORDER BY is_redundant, rule_id
) = 1
ORDER BY is_redundant, rule_id
LIMIT $most
