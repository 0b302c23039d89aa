-- One row: the forecasts of all customers, added up.
SELECT
    count(*) AS customers,
    fsum(chance) AS buyers,
    fsum(visits) AS visits,
    fsum(amount) AS amount,
    fsum(usual_amount) AS usual_amount,
    fsum(at_risk) AS at_risk,
    count(*) FILTER (at_risk > usual_amount / 2) AS halving,
    fsum(at_risk) FILTER (at_risk > usual_amount / 2) AS halving_at_risk,
    count(amount) > 0 AS has_money,
    count(stopped) > 0 AS has_items
FROM $forecasts
