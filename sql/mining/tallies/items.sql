-- One row per item and day, or store, with how many of the baskets there hold it.
WITH lines AS (
    SELECT $key, sign, unnest(item_ids) AS item_id FROM $baskets
)
SELECT item_id, $key, CAST($count AS INTEGER) AS count
FROM lines
GROUP BY item_id, $key
