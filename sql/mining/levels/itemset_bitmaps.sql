-- One row per frequent itemset of $k items and block of baskets. A basket holds it if it holds both of its parents.
-- Joins as written: in any other order, every two bitmaps of a prefix would meet before the few that are wanted.
-- Rows in any order: keeping an order would hold finished rows in memory.
WITH siblings AS (
    $siblings
),
shared AS (
    SELECT
        s.prefix_id, s.itemset_id, s.item_id, a.block,
        $words
    FROM $parents AS a
    JOIN siblings AS s ON s.prefix_id = a.itemset_id
    JOIN $parents AS b ON b.prefix_id = a.prefix_id AND b.item_id = s.item_id AND b.block = a.block
)
SELECT * FROM shared WHERE ($any_word) <> 0
