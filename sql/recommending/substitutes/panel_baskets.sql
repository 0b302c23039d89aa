-- One row per basket of the panel's customers, in their order, with its week and its store as numbers from 0.
-- Joins as written: the baskets must stream past the smaller table.
WITH chosen AS (
    SELECT customer_id, $day AS day, $store AS store, item_ids, $amounts AS amounts FROM $baskets JOIN $panel USING (customer)
)
SELECT
    customer_id,
    -- Weeks start on Mondays, as the year 1 did.
    CAST(dense_rank() OVER (ORDER BY (day - DATE '0001-01-01') // 7) - 1 AS INTEGER) AS week,
    CAST(dense_rank() OVER (ORDER BY CAST(chosen.store AS VARCHAR)) - 1 AS INTEGER) AS store,
    item_ids,
    amounts
FROM chosen
ORDER BY 1, 2, 3
