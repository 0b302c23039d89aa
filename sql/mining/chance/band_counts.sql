-- One row per item and band of basket sizes, with the baskets of that band that hold it.
-- The remainders change nothing. They show how few values there are, so that the counters can be an array.
WITH members AS (
    SELECT $band - $first_band AS band, unnest(item_ids) AS item_id FROM $baskets
)
SELECT
    CAST(CAST(item_id AS UINTEGER) % $items AS INTEGER) AS item_id,
    CAST(CAST(band AS UINTEGER) % $bands AS INTEGER) + $first_band AS band,
    count(*) AS count
FROM members
GROUP BY CAST(item_id AS UINTEGER) % $items, CAST(band AS UINTEGER) % $bands
