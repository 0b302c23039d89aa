-- Who should be won back? One row per customer who is expected to spend over a quarter less than usual.
SELECT customer, at_risk, chance, days_silent, usual_gap, array_to_string(stopped, ', ') AS stopped_buying
FROM forecasts
WHERE at_risk > usual_amount / 4
ORDER BY at_risk DESC, customer
