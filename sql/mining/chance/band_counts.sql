-- One row per item and band of basket sizes, with the baskets of that band that hold it.
-- The remainders change nothing. They show how few values there are, so that the counters can be an array.
WITH banded AS (
    SELECT CAST($band - $first_band AS UINTEGER) % $bands AS band, item_ids FROM $baskets
),
members AS (
    SELECT band, unnest(item_ids) AS item_id FROM banded
)
SELECT
    CAST(CAST(item_id AS UINTEGER) % $items AS INTEGER) AS item_id,
    CAST(band AS INTEGER) + $first_band AS band,
    count(*) AS count
FROM members
GROUP BY CAST(item_id AS UINTEGER) % $items, members.band
