-- One row per next purchase that is among the first few of an item asked for, whether it leads or follows there.
WITH pairs (group_key, rank, item, next_item, customers, new_buyers, median_days, adjusted_lift, reverse_customers) AS (
    SELECT $group, rank, item, next_item, customers, new_buyers, median_days, adjusted_lift, reverse_customers FROM $table
)
SELECT
    group_key, [about], [item], [next_item], customers, new_buyers, median_days, round(adjusted_lift, 1), reverse_customers
FROM (SELECT *, unnest([item, next_item]) AS about FROM pairs)
WHERE about IN (SELECT item FROM ($items))
QUALIFY row_number() OVER (PARTITION BY about ORDER BY about <> item, rank, group_key) <= $neighbours
ORDER BY about <> item, rank, group_key, about
LIMIT $most
