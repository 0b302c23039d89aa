-- One row per item to show, from the one that the most customers came back for. Groups take turns.
WITH items (group_key, item, customers, repeat_share, median_days, share_within_gap) AS (
    SELECT $group, item, customers, repeat_share, median_days, share_within_gap FROM $table
)
SELECT *, row_number() OVER (PARTITION BY group_key ORDER BY round(customers * repeat_share) DESC, item) AS place
FROM items
WHERE repeat_share > 0
ORDER BY place, customers DESC, group_key
LIMIT $most
