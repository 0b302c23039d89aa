-- One row per item that was sold before the held-out days, ranked by its baskets since a given day.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the items' codes.
WITH basket_counts AS (
    SELECT item_id, count(DISTINCT basket_key) AS baskets
    FROM $purchase_lines
    WHERE day >= CAST($since AS DATE)
    GROUP BY item_id
)
SELECT item_id, 1 AS group_id, item, row_number() OVER (ORDER BY baskets DESC NULLS LAST, item_id) AS fallback_rank
FROM $names LEFT JOIN basket_counts USING (item_id)
