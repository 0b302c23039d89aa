-- One row per basket, or several if its lines differ in their customer, store or day, or in being purchases or returns.
-- Decimals add up exactly, so a basket that was refunded in full is 0.
SELECT
    basket_key,
    customer,
    $store
    is_return,
    is_purchase,
    day,
    count(*) AS lines,
    coalesce(sum(CAST($amount AS DECIMAL(28, 8))), 0) AS amount,
    min($amount) = max($amount) AS has_one_amount
FROM $lines
GROUP BY basket_key, customer, $store day, is_return, is_purchase
