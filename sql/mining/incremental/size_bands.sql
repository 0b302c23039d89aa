-- One row per group and band of basket sizes: the stored sums, corrected by the baskets that changed.
WITH terms AS (
    SELECT group_key, band, baskets, sizes, squares FROM $stored
    UNION ALL
    SELECT group_key, band, sign, sign * size, sign * size * size
    FROM (SELECT DISTINCT basket, sign, group_key, band, size FROM $changed)
)
SELECT group_key, band, CAST(sum(baskets) AS BIGINT) AS baskets, sum(sizes) AS sizes, sum(squares) AS squares
FROM terms
GROUP BY group_key, band
HAVING sum(baskets) > 0
