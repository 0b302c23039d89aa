-- One row per item and stratum of basket sizes, with how many baskets of that stratum hold it.
-- The remainders change nothing. They show DuckDB how few values there are, so that its counters can be an array.
WITH stratified AS (
    SELECT CAST(stratum - $first_stratum AS UINTEGER) % $stratum_slots AS slot, sign, item_ids FROM $baskets
),
lines AS (
    SELECT slot, sign, unnest(item_ids) AS item_id FROM stratified
)
SELECT
    CAST(CAST(item_id AS UINTEGER) % $item_slots AS INTEGER) AS item_id,
    CAST(slot AS INTEGER) + $first_stratum AS stratum,
    CAST($count AS BIGINT) AS count
FROM lines
GROUP BY CAST(item_id AS UINTEGER) % $item_slots, slot
