-- One row: the forecasts of all customers, added up.
SELECT
    count(*) AS customers,
    fsum(chance) AS buyers,
    fsum(visits) AS visits,
    fsum(amount) AS amount,
    fsum(usual_amount) AS usual_amount,
    fsum(at_risk) AS at_risk,
    count(*) FILTER (coalesce(at_risk, usual_visits - visits) > 0) AS slipping,
    count(*) FILTER (at_risk > usual_amount / 2) AS halving,
    count(amount) > 0 AS has_money
FROM $forecasts
