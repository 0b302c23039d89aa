-- One row per customer who has any dated line. Refunds lower the money, but are no visit.
-- A basket's purchases must be on one row of the input.
SELECT
    CAST(customer AS VARCHAR) AS customer,
    max(day) FILTER (is_purchase) AS last_day,
    count(*) FILTER (is_purchase) AS frequency,
    sum(amount) AS monetary
FROM $visits AS visits
WHERE customer IS NOT NULL AND basket_key IS NOT NULL AND day IS NOT NULL
GROUP BY visits.customer
