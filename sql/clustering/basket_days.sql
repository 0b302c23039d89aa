-- One row per customer, basket and day. Decimals add up exactly, so a basket that was refunded in full is 0.
SELECT customer, basket_key, day, count(*) AS lines, coalesce(sum(CAST(amount AS DECIMAL(28, 8))), 0) AS amount
FROM purchases
GROUP BY customer, basket_key, day
