-- One row per group and band of basket sizes. The sums are whole numbers, and so the same on every engine.
WITH sized AS (
    SELECT $group AS group_key, $band AS band, CAST(array_length(item_ids) AS BIGINT) AS size FROM $baskets
)
SELECT group_key, band, count(*) AS baskets, sum(size) AS sizes, sum(size * size) AS squares
FROM sized
GROUP BY group_key, band
