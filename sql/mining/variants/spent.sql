-- One row per basket and needed itemset of a level that it holds, with what it spent on those items.
-- Joins as written: a basket must meet the few needed itemsets before all of its other items.
SELECT spent.basket, needed.itemset_id, spent.amount + $amounts.amount AS amount, spent.customer
FROM $smaller AS spent
JOIN $needed AS needed ON needed.prefix_id = spent.itemset_id
JOIN $amounts ON $amounts.basket = spent.basket AND $amounts.item_id = needed.item_id
