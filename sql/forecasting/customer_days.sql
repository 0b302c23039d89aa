-- One row per customer and day on which they bought or were refunded, from their first purchase on.
-- A refund before that is for something that these sales do not hold. In this order, sums by customer take half the time.
SELECT customer_id, first_day, day, bool_or(is_purchase) AS is_visit, sum($units) AS units
FROM $visits AS visits
JOIN $customers AS customers USING (customer)
WHERE basket_key IS NOT NULL AND day >= first_day
GROUP BY customer_id, first_day, day
ORDER BY customer_id
