-- One row: how many baskets hold a purchase, and whether there is any sign of a reused key or of a repeated total.
SELECT
    count(*) AS baskets,
    count(DISTINCT basket_key) < count(*)
    OR 2 * count(*) FILTER (lines > 1 AND has_one_amount) > count(*) FILTER (lines > 1) AS needs_a_closer_look
FROM $days
WHERE is_purchase AND basket_key IS NOT NULL
