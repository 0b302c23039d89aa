-- One row per rule to plot: those of highest lift, then a sample of the rest that is the same every time.
SELECT rule_id
FROM $rules
ORDER BY rule_id > $top, hash(rule_id), rule_id
LIMIT $most
