-- One row per group and stratum of basket sizes: the stored sums, corrected by the baskets that changed.
WITH terms AS (
    SELECT group_key, stratum, baskets, size_sum, size_square_sum FROM $stored
    UNION ALL
    SELECT group_key, stratum, sign, sign * size, sign * size * size FROM $changed_baskets
)
SELECT
    group_key,
    stratum,
    CAST(sum(baskets) AS BIGINT) AS baskets,
    sum(size_sum) AS size_sum,
    sum(size_square_sum) AS size_square_sum
FROM terms
GROUP BY group_key, stratum
HAVING sum(baskets) > 0
