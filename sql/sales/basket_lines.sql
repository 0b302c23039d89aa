-- One row per basket and item, with the money spent and by whom. Decimals add up the same in any order; doubles do not.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the items' codes.
SELECT basket_key, item_id, coalesce(sum(CAST($amount AS DECIMAL(28, 8))), 0) AS amount, min($customer) AS customer
FROM $lines JOIN $codes USING (spelling)
WHERE basket_key IS NOT NULL
GROUP BY basket_key, item_id
