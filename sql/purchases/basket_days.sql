-- One row per customer, basket, day and kind of line.
-- Decimals add up exactly, so a basket that was refunded in full is 0.
SELECT
    customer_key AS customer,
    basket_key,
    is_return,
    is_purchase,
    day,
    count(*) AS lines,
    coalesce(sum(CAST(amount AS DECIMAL(28, 8))), 0) AS amount,
    min(amount) = max(amount) AS has_one_amount
FROM $lines
GROUP BY customer_key, basket_key, day, is_return, is_purchase
