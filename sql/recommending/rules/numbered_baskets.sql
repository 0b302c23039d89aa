-- One row per new basket, with a number that is quicker to group by than its key.
SELECT CAST(row_number() OVER (ORDER BY basket_key) AS INTEGER) AS basket_number, basket_key, item_ids
FROM $baskets
