-- One row per day of first purchase, and month in which any of those customers bought or was refunded.
WITH customer_months AS (
    SELECT first_day, month, bool_or(is_visit) AS is_active, sum(units) AS units
    FROM $days AS days
    JOIN $months AS months USING (day)
    GROUP BY customer_id, first_day, month
)
SELECT first_day, month, count(*) FILTER (is_active) AS active, sum(units) AS units
FROM customer_months
GROUP BY first_day, month
