-- One row: how many baskets hold a purchase, and whether any key might be reused, or most totals be repeated on each line.
SELECT
    count(*) AS baskets,
    count(DISTINCT basket_key) < count(*)
    OR 2 * count(*) FILTER (lines > 1 AND has_one_amount) > count(*) FILTER (lines > 1) AS is_suspect
FROM $basket_days
WHERE is_purchase AND basket_key IS NOT NULL
