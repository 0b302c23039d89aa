-- One row per group and stratum of basket sizes. The sums are whole numbers, and so the same on every engine.
WITH sized AS (
    SELECT $group_key AS group_key, $stratum AS stratum, CAST(array_length(item_ids) AS BIGINT) AS size FROM $baskets
)
SELECT group_key, stratum, count(*) AS baskets, sum(size) AS size_sum, sum(size * size) AS size_square_sum
FROM sized
GROUP BY group_key, stratum
