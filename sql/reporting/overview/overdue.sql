-- One row for each of the overdue customers with most to lose: money or, where that is unknown, visits.
SELECT *, coalesce(at_risk, usual_visits - visits) AS shortfall, count(*) OVER () AS total
FROM $forecasts
WHERE shortfall > 0 AND days_silent > $gaps * usual_gap AND days_silent >= $days
ORDER BY shortfall DESC, customer
LIMIT $most
