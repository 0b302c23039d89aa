-- One row per item of each group, with its count and the group's baskets.
WITH groups AS (
    SELECT group_key, CAST(sum(baskets) AS BIGINT) AS baskets FROM $strata GROUP BY group_key
),
counts AS (
    SELECT item_id, CAST(sum(count) AS BIGINT) AS count FROM $stratum_counts GROUP BY item_id
)
SELECT item_id, group_key, item, label, category, is_fee, count, baskets
FROM $item_names
JOIN counts USING (item_id)
JOIN groups USING (group_key)
LEFT JOIN $categories USING (item_id)
