-- One row per rule of an analysis.
SELECT $group_text AS group_text, antecedent, consequent, rule, count, confidence FROM $rules
