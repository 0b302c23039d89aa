-- One row per item, with the baskets of both periods that hold it, and how many baskets there are.
WITH counted AS (
    SELECT item_id, count(*) AS count FROM (SELECT unnest(item_ids) AS item_id FROM $baskets) GROUP BY item_id
)
SELECT item_id, group_key, item, label, is_fee, count, CAST($total AS BIGINT) AS baskets
FROM $items JOIN counted USING (item_id)
