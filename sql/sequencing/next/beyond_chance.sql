-- One row per pair that significantly more customers tried, one after the other, than chance would give.
SELECT first_id, next_id, count, expected, critical_value
FROM (SELECT *, 1 AS dispersion, $error AS error FROM ($pairs))
JOIN (SELECT sequence_id AS first_id, group_key FROM $items) USING (first_id)
JOIN $critical_values USING (group_key)
WHERE $is_above_chance
