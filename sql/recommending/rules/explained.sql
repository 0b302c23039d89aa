-- One row per item suggested for a single basket, with its rule in words.
SELECT suggested.*, rule
FROM $suggested AS suggested JOIN $rules USING (rule_id)
ORDER BY rank
