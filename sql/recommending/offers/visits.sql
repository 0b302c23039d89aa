-- One row per row of the customers' purchases, in their order, so that a scan for a few of them skips the others.
-- The older it is, the less it counts. Those counts are decimals, which add up the same in any order.
-- Joins as written: the purchases are a view, whose size the planner cannot see.
SELECT
    recipient_id,
    CAST(greatest(CAST($as_of AS DATE) - day, 0) AS INTEGER) AS days,
    CAST(0.5 ** (days / $long_half_life) AS DECIMAL(9, 8)) AS long_term,
    CAST(0.5 ** (days / $short_half_life) AS DECIMAL(9, 8)) AS short_term,
    item_ids
FROM $purchases JOIN $customers USING (customer)
WHERE day IS NOT NULL
ORDER BY recipient_id
