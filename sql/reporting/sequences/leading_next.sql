-- One row per next purchase to show. Groups take turns, and two items that follow each other both ways are given
-- once or, with repeats, again after all the others.
WITH pairs (
    group_key, rank, item, next_item, new_buyers, customers, expected, adjusted_lift, median_days, reverse_customers, ordering
) AS (
    SELECT
        $group, rank, item, next_item, new_buyers, customers, expected, adjusted_lift, median_days, reverse_customers, ordering
    FROM $table
)
SELECT
    *,
    row_number() OVER (PARTITION BY group_key, least(item, next_item), greatest(item, next_item) ORDER BY rank) > 1 AS is_repeat
FROM pairs
QUALIFY $with_repeats OR NOT is_repeat
ORDER BY is_repeat, ordering <> 'proven', rank, customers DESC, group_key
LIMIT $most
