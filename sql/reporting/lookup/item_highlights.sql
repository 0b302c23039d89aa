-- One row per highlight that holds an item asked for.
WITH highlights (group_key, rank, antecedent, consequent, confidence, count, adjusted_lift) AS (
    SELECT $group, rank, antecedent, consequent, confidence, count, adjusted_lift FROM $table
)
SELECT group_key, antecedent || consequent, antecedent, consequent, round(100 * confidence), count, round(adjusted_lift, 1)
FROM highlights
WHERE list_has_any(antecedent || consequent, (SELECT list(item) FROM ($items)))
ORDER BY rank, count DESC, group_key
LIMIT $most
