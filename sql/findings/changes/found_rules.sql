-- One row per rule and unit that found it.
SELECT unit, antecedent, consequent, rule, count, confidence
FROM ($rules) JOIN $units USING (side, group_text)
