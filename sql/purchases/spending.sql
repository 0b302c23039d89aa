-- One row per customer who has any dated line. Refunds lower the money, but are no visit.
WITH baskets AS (
    SELECT customer, max(day) FILTER (has_purchase) AS day, sum(amount) AS total
    FROM $days
    WHERE customer IS NOT NULL AND basket_key IS NOT NULL AND day IS NOT NULL
    GROUP BY customer, basket_key
)
SELECT customer, max(day) AS last_day, count(day) AS frequency, sum(total) AS monetary
FROM baskets
GROUP BY customer
