-- One row per basket.
SELECT $basket, item_ids
FROM baskets
