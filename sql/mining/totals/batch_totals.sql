-- One row per itemset of a level that some basket of a batch holds, and per unit, with its totals in that batch.
-- Joins as written: the matches may be a query, whose own joins must stay in their order.
SELECT $unit node, $totals
FROM $matches
WHERE node > 0
GROUP BY $unit node
