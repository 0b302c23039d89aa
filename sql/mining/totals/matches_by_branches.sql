-- One row per basket and node of a level that it matches. Each branch from a matched node is looked for in the basket.
-- Joins as written: the other order may try hundreds of times as many rows.
-- Rows in any order: keeping an order would hold finished rows in memory.
SELECT $split_by matches.basket, $carried branches.node
FROM $matches AS matches
JOIN $branches AS branches ON branches.prefix = matches.node
JOIN $lines AS lines ON $is_same_basket AND lines.item_id = branches.item_id
WHERE $is_held
