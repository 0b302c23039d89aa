-- One row: whether most of the first lines are the only one of their basket among them.
SELECT count(DISTINCT basket_key) > 0.7 * count(basket_key)
FROM (SELECT basket_key FROM $lines LIMIT $most)
