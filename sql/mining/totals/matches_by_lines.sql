-- One row per basket and pair that it matches. Each commoner item of the basket is looked for among the branches.
-- Joins as written: the other order may try hundreds of times as many rows.
-- Rows in any order: keeping an order would hold finished rows in memory.
SELECT $split_by matches.basket, $carried branches.node
FROM $matches AS matches
JOIN $lines AS lines ON $is_same_basket AND lines.item_id < matches.item_id
JOIN $branches AS branches ON branches.prefix = matches.node AND branches.item_id = lines.item_id
WHERE $is_held
