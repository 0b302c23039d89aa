-- One row per item and each next purchase that has it, with those that it leads first.
WITH pairs (group_key, rank, first_item, next_item, customers, new_buyers, median_days, adjusted_lift, reverse_customers) AS (
    SELECT $group, rank, item, next_item, customers, new_buyers, median_days, adjusted_lift, reverse_customers FROM $table
)
SELECT
    group_key, item, [first_item], [next_item], customers, new_buyers, median_days, round(adjusted_lift, 1), reverse_customers,
    row_number() OVER (PARTITION BY item ORDER BY item <> first_item, rank, group_key) AS place
FROM (SELECT *, unnest([first_item, next_item]) AS item FROM pairs)
