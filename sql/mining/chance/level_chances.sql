-- One row per itemset of a level, with its expected count. In each stratum, that is its prefix's expected count times the
-- conditional probability of its last item, b. The sibling is the itemset without the prefix's last item, a. It has that
-- probability already, but for the correction for the one new pair, of a and b.
-- Joins as written: the level must stream past the smaller tables.
WITH factors AS (
    SELECT
        $factors
        level.*
    FROM $level AS level
    JOIN $smaller AS prefix ON prefix.itemset_id = level.prefix_id
    JOIN $smaller AS sibling ON $same_prefix sibling.item_id = level.item_id
    JOIN $items AS a ON a.item_id = prefix.item_id
    JOIN $items AS b ON b.item_id = level.item_id
)
SELECT
    $kept,
    $for_next_level
    $expected AS expected
FROM factors
