-- One row per basket and item that some rule has, with the basket as a number.
SELECT CAST(dense_rank() OVER (ORDER BY basket_key) AS INTEGER) AS basket, item_id, amount, customer
FROM $amounts
WHERE item_id IN (SELECT item_id FROM $subsets WHERE itemset_id IN (SELECT itemset_id FROM $strong_rules))
