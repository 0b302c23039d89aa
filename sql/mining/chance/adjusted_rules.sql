-- One row per rule, with its lift over the lift that chance alone would give.
SELECT rules.*, whole.ratio / (antecedent.ratio * consequent.ratio) AS adjusted_lift
FROM $rules AS rules
JOIN $expected_counts AS whole ON whole.itemset_id = rules.itemset_id
JOIN $expected_counts AS antecedent ON antecedent.itemset_id = antecedent_id
JOIN $expected_counts AS consequent ON consequent.itemset_id = consequent_id
