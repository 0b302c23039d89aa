-- One row per row of the customers' purchases, in their order, so that a scan for a few of them skips the others.
-- Joins as written: the purchases are a view, whose size the planner cannot see.
SELECT recipient_id, CAST(CAST($as_of AS DATE) - day AS INTEGER) AS days, item_ids
FROM $purchases JOIN $customers USING (customer)
WHERE day IS NOT NULL
ORDER BY recipient_id
