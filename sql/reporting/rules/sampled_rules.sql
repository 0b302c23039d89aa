-- One row per rule to plot, the same every time: those of highest lift, then a sample. Most rules are just above the
-- least support, and an even sample would show little else, so narrow bins of support take turns.
SELECT rule_id
FROM $rules
ORDER BY
    rule_id > $by_lift,
    row_number() OVER (PARTITION BY floor($bins_per_doubling * log2(support)) ORDER BY hash(rule_id), rule_id),
    rule_id
LIMIT $most
