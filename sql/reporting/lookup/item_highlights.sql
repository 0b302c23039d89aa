-- One row per item and each highlight that holds it.
WITH highlights (group_key, rank, antecedent, consequent, confidence, count, adjusted_lift) AS (
    SELECT $group, rank, antecedent, consequent, confidence, count, adjusted_lift FROM $table
)
SELECT
    group_key, item, antecedent, consequent, round(100 * confidence), count, round(count / confidence), round(adjusted_lift, 1),
    row_number() OVER (PARTITION BY item ORDER BY rank, count DESC, group_key) AS place
FROM highlights, unnest(antecedent || consequent) AS sides(item)
