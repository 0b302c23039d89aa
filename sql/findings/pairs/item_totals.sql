-- One row per item, as a pair with the item 0, with the totals that a counted pair has.
-- The remainder changes no id. It shows DuckDB how few there are, so that its counters can be an array.
SELECT
    CAST(slot AS INTEGER) AS prefix_id, 0 AS item_id, count(*) AS count, CAST(NULL AS DOUBLE) AS revenue,
    count(customer_lines) AS known, CAST(coalesce(sum(customer_lines), 0) AS BIGINT) AS weighted
FROM (
    SELECT customer_lines, CAST(item_id AS UINTEGER) % $slots AS slot
    FROM (SELECT customer_lines, unnest(item_ids) AS item_id FROM $baskets) AS lines
) AS placed
GROUP BY slot
