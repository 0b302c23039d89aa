-- One row per pair that is worth a closer look: it has two thirds of the evidence that it needs, by a rough expectation.
WITH pairs AS (
    SELECT *, 1 AS dispersion, $error AS error
    FROM $pairs
    JOIN (SELECT sequence_id AS first_id, count AS first_buyers, group_id, group_key FROM $items) USING (first_id)
    JOIN (SELECT sequence_id AS next_id, count AS next_buyers FROM $items) USING (next_id)
    JOIN $critical_values USING (group_key)
)
SELECT
    first_id, next_id, count, rough_expected, group_id, critical_value,
    CASE WHEN first_buyers < next_buyers THEN first_id ELSE next_id END AS rarer_id
FROM pairs
WHERE $surprisal >= critical_value * 2 / 3
