-- One row per basket and node of a level that it holds: the basket holds the node's prefix, and has a line of its item.
-- Joins as written: one order may try hundreds of times as many rows as the other.
-- Rows in any order: keeping an order would hold finished rows in memory.
SELECT $unit held.basket, $values branches.node
FROM $held AS held
$joins
$is_held
