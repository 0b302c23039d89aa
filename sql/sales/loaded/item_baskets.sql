-- One row per item, with the baskets that hold it.
SELECT item, baskets
FROM (SELECT item_id, count(*) AS baskets FROM (SELECT unnest(item_ids) AS item_id FROM $baskets) GROUP BY item_id)
JOIN (SELECT DISTINCT item_id, item FROM $codes) USING (item_id)
