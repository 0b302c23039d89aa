-- One row per customer, basket and day.
-- Decimals add up exactly, so a basket that was refunded in full is 0.
SELECT
    customer,
    basket_key,
    is_return,
    day,
    count(*) AS lines,
    bool_or(is_purchase) AS has_purchase,
    coalesce(sum(CAST(amount AS DECIMAL(28, 8))), 0) AS amount
FROM $lines
GROUP BY customer, basket_key, day, is_return
