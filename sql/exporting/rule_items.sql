-- One row per rule and item in it, with the side that the item is on.
SELECT rule_key, 'antecedent' AS side, unnest(antecedent) AS item FROM $rules
UNION ALL
SELECT rule_key, 'consequent' AS side, unnest(consequent) AS item FROM $rules
