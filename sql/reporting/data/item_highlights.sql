-- One row per highlight that holds an item asked for.
WITH found (group_key, rank, antecedent, consequent, confidence, count, adjusted_lift) AS (
    SELECT $group, rank, antecedent, consequent, confidence, count, adjusted_lift FROM $table
)
SELECT group_key, antecedent || consequent, antecedent, consequent, round(100 * confidence), count, round(adjusted_lift, 1)
FROM found
WHERE list_has_any(antecedent || consequent, (SELECT list(item) FROM ($wanted)))
ORDER BY rank, count DESC, group_key
LIMIT $most
