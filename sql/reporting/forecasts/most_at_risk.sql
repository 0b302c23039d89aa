-- One row for each of the customers with most to lose: money or, with none, visits.
WITH shortfalls AS (
    SELECT
        *,
        -- Their visits after the first come to one in each usual gap, until they fell silent.
        coalesce(at_risk, (1 - chance) * $horizon / greatest(usual_gap, 1) * sign(usual_gap)) AS shortfall
    FROM $forecasts
)
SELECT * FROM shortfalls WHERE shortfall > 0 ORDER BY shortfall DESC, customer LIMIT $most
