-- One row per basket of a batch and item of the itemsets. Where baskets are bits, 64 of them share a row and a number.
-- Joins as written: the lines may be a view, whose own joins must stay in their order.
-- Rows in any order: keeping an order would hold finished rows in memory.
SELECT $split_by $basket AS basket, $carried item_id
FROM (SELECT * FROM $lines WHERE $is_in_batch) AS lines
SEMI JOIN $items USING (item_id)
GROUP BY $split_by $basket, item_id
