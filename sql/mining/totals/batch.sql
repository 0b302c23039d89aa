-- One row per basket of a batch and item of the itemsets. Where baskets are bits, 64 of them share a row and a number.
-- Joins as written: the lines may be a view, whose own joins must stay in their order.
-- Rows in any order: keeping an order would hold finished rows in memory.
SELECT $unit $basket AS basket, $values item_id
FROM $lines AS lines
WHERE item_id IN (SELECT item_id FROM $items)$is_in_batch
GROUP BY $unit $basket, item_id
