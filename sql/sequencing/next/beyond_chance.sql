-- One row per pair that significantly more customers tried, one after the other, than chance would give. By Benjamini and
-- Hochberg's method, the k strongest of a group pass if each has a p-value within k times the critical one.
WITH tested AS (
    SELECT *, $surprisal AS surprisal
    FROM (SELECT *, 1 AS dispersion, $error AS error FROM ($pairs))
    JOIN (SELECT sequence_id AS first_id, group_id, group_key FROM $items) USING (first_id)
    JOIN $critical_values USING (group_key)
),
ranked AS (
    SELECT *, count(*) OVER (PARTITION BY group_id ORDER BY surprisal DESC) AS place
    FROM tested
    WHERE surprisal >= -ln($error_rate)
)
SELECT first_id, next_id, count, expected, critical_value
FROM ranked
QUALIFY place <= max(place) FILTER (surprisal >= critical_value - ln(place)) OVER (PARTITION BY group_id)
