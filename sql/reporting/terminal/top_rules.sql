-- One row per rule to print.
SELECT $groups lift, confidence, support, count, revenue, rule
FROM $rules
WHERE rule_id IN ($ids)
ORDER BY is_redundant, rule_id
