-- One row per item that some line has, with the sum of its baskets and money, and its first and last days, over several queries.
SELECT
    item,
    CAST(coalesce(sum(baskets), 0) AS BIGINT) AS baskets,
    CAST(coalesce(sum(amount), 0) AS DECIMAL(38, 8)) AS amount,
    min(first_day) AS first_day,
    max(last_day) AS last_day
FROM ($terms)
WHERE item IN (SELECT item FROM $spellings WHERE lines > 0)
GROUP BY item
