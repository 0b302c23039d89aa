-- One row per basket and item of those that are asked for, with the money spent on it.
-- Joins as written: the lines must stream past the items' codes.
SELECT basket_key AS basket, item_id, coalesce(sum(amount), 0) AS amount, NULL AS customer
FROM ($lines) JOIN (SELECT * FROM $codes WHERE item_id IN ($item_ids)) USING (spelling)
GROUP BY basket_key, item_id
