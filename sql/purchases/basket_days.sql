-- One row per customer, basket and moment, so that a date is read once for each basket and not for each line.
-- Decimals add up exactly, so a basket that was refunded in full is 0.
SELECT
    customer,
    basket_key,
    is_return,
    $day AS day,
    count(*) AS lines,
    coalesce(sum(CAST(amount AS DECIMAL(28, 8))), 0) AS amount
FROM $lines
GROUP BY customer, basket_key, moment, is_return
