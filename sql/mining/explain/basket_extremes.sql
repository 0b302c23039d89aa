-- One row: the length of the longest basket, the commonest item's count and support, and the lowest threshold.
SELECT
    (SELECT max(array_length(item_ids)) FROM $baskets) AS longest,
    max(count) AS commonest,
    max_by(count / baskets, count) AS support,
    min(min_count) AS min_count
FROM $items
