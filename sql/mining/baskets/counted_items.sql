-- One row per item of each group, with its count and the group's baskets.
WITH groups AS (
    SELECT group_key, count(*) AS baskets FROM (SELECT $group AS group_key FROM $baskets) AS keyed GROUP BY group_key
)
SELECT item_id, group_key, item, label, count, baskets
FROM $item_names
JOIN ($counts) AS counts USING (item_id)
JOIN groups USING (group_key)
