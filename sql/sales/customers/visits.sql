-- One row per customer, basket and kind of line. A basket that spans days has the last of them.
SELECT customer, basket_key, is_purchase, max(day) AS day, sum(amount) AS amount
FROM $days
WHERE day IS NOT NULL
GROUP BY customer, basket_key, is_purchase
