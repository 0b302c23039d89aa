-- One row per rule to show where none is a highlight: of those over the same items, the one of highest lift.
-- Rules are numbered by lift, so only the first are read.
SELECT rule_id
FROM $rules
WHERE rule_id <= $candidates AND NOT is_redundant
QUALIFY row_number() OVER (PARTITION BY list_sort(antecedent || consequent) ORDER BY rule_id) = 1
ORDER BY rule_id
LIMIT $most
