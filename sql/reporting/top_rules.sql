-- One row per rule to print.
SELECT rule, count, support, confidence, lift
FROM $rules
ORDER BY rule_id
LIMIT $most
