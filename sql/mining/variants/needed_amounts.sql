-- One row per basket and item that some finding has.
SELECT $basket AS basket, item_id, amount, customer
FROM $amounts
WHERE item_id IN (SELECT item_id FROM $items)
