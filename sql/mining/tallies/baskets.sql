-- One row per group and value of the keys, with its baskets. The sums are whole numbers, and so the same on every engine.
WITH sized AS (
    SELECT group_key, $keys, sign, CAST(array_length(item_ids) AS BIGINT) AS size FROM $baskets
)
SELECT
    group_key, $keys,
    CAST(sum(sign) AS BIGINT) AS baskets, sum(sign * size) AS size_sum, sum(sign * size * size) AS size_square_sum
FROM sized
GROUP BY group_key, $keys
