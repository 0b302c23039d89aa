-- One row for each of the customers with most to lose: money or, where that is unknown, visits.
SELECT *, coalesce(at_risk, usual_visits - visits) AS shortfall
FROM $forecasts
WHERE shortfall > 0
ORDER BY shortfall DESC, customer
LIMIT $most
