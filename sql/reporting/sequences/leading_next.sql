-- One row per next purchase to show. Groups take turns, and two items that follow each other both ways are given once.
WITH pairs (
    group_key, rank, item, next_item, new_buyers, customers, expected, adjusted_lift, median_days, reverse_customers, ordering
) AS (
    SELECT
        $group, rank, item, next_item, new_buyers, customers, expected, adjusted_lift, median_days, reverse_customers, ordering
    FROM $table
)
SELECT *
FROM pairs
QUALIFY row_number() OVER (PARTITION BY group_key, least(item, next_item), greatest(item, next_item) ORDER BY rank) = 1
ORDER BY ordering <> 'proven', rank, customers DESC, group_key
LIMIT $most
