-- One row per basket of the panel's customers, in their order, with its week and its store as numbers from 0.
-- Joins as written: the lines and the baskets must stream past the smaller tables.
WITH places AS (
    SELECT basket_key, min($day) AS day, min($store) AS store
    FROM $lines SEMI JOIN $panel USING (customer)
    WHERE $has_places
    GROUP BY basket_key
),
chosen AS (
    SELECT basket_key, customer_id, item_ids, $amounts AS amounts FROM $baskets JOIN $panel USING (customer)
),
numbered AS (
    SELECT
        basket_key,
        -- Weeks start on Mondays, as the year 1 did.
        dense_rank() OVER (ORDER BY (day - DATE '0001-01-01') // 7) AS week,
        dense_rank() OVER (ORDER BY CAST(store AS VARCHAR)) AS store
    FROM places
)
SELECT customer_id, CAST(coalesce(week, 1) - 1 AS INTEGER) AS week, CAST(coalesce(store, 1) - 1 AS INTEGER) AS store, item_ids, amounts
FROM chosen LEFT JOIN numbered USING (basket_key)
ORDER BY customer_id, week, store
