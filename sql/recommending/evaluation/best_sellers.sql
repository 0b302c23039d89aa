-- One row per item that was sold before the held-out days, with its baskets since a given day.
WITH basket_counts AS (
    SELECT item_id, count(*) AS baskets
    FROM (SELECT unnest(item_ids) AS item_id FROM $purchases WHERE day >= CAST($since AS DATE))
    GROUP BY item_id
)
SELECT item_id, coalesce(baskets, 0) AS baskets FROM $names LEFT JOIN basket_counts USING (item_id)
