-- One row per basket.
SELECT $groups $basket, item_ids
FROM baskets
