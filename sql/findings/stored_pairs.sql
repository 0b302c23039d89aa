-- One row per pair, as it is stored.
SELECT
    prefix_id, item_id, count, expected, direction,
    CAST($revenue AS DOUBLE) AS revenue,
    CAST($customers AS BIGINT) AS customers
FROM $pairs
