-- One row per customer who has a dated basket. One with nothing but returns has no first day.
SELECT customer, min(day) FILTER (is_purchase) AS first_day, count(*) FILTER (is_purchase) AS baskets
FROM $visits
WHERE customer IS NOT NULL AND basket_key IS NOT NULL AND day IS NOT NULL
GROUP BY customer
