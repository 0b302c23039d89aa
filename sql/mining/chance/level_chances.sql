-- One row per itemset of a level, with the baskets that chance would give it. In each band, its term is its prefix's
-- times a link. That link is its sibling's, which lacks the prefix's last item, times the factor of the one new pair.
-- Joins as written: the level must stream past the smaller tables.
WITH linked AS (
    SELECT
        $links
        level.itemset_id, level.prefix_id, level.item_id, level.count
    FROM $level AS level
    JOIN $smaller AS prefix ON prefix.itemset_id = level.prefix_id
    JOIN $smaller AS sibling ON sibling.prefix_id = prefix.prefix_id AND sibling.item_id = level.item_id
    JOIN $items AS a ON a.item_id = prefix.item_id
    JOIN $items AS b ON b.item_id = level.item_id
)
SELECT
    itemset_id, prefix_id, item_id, count,
    $kept
    $expected AS expected
FROM linked
