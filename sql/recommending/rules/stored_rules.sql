-- One row per stored rule, with its group as text.
SELECT $group AS group_text, rule_id, antecedent, consequent, confidence, lift
FROM $rules
$where
