-- One row per item suggested for a single basket, with its label and its rule in words.
SELECT basket, rank, item, $suggested.confidence, $suggested.lift, rule_id, label, rule
FROM $suggested JOIN $items USING (item) JOIN $rules USING (rule_id)
ORDER BY rank
