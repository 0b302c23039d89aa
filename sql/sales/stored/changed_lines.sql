-- One row per item of a touched basket: once as the basket was, with a sign of -1, and once as it is, with 1.
-- The item 0 stands for all lines that have none.
WITH signed AS (
    SELECT basket_key, spelling, amount, unnest(list_filter([-was_stored::INTEGER, is_stored::INTEGER], lambda x: x <> 0)) AS sign
    FROM $lines
),
summed AS (
    SELECT basket_key, sign, coalesce(item_id, 0) AS item_id, coalesce(sum(amount), 0) AS amount
    FROM signed LEFT JOIN $codes USING (spelling)
    GROUP BY ALL
),
baskets AS (
    SELECT basket_key, sign, CAST(sign * row_number() OVER () AS INTEGER) AS basket, count(*) FILTER (item_id > 0) AS size
    FROM summed
    GROUP BY basket_key, sign
)
SELECT basket, sign, $group AS group_key, size, item_id, amount
FROM summed JOIN baskets USING (basket_key, sign)
