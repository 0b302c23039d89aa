-- One row per wanted item and period: how many new items were tried then by customers who had bought it before.
-- Joins as written: there are fewer visits than first purchases.
SELECT sequence_id, period, CAST(sum(new_items) AS BIGINT) AS new_items
FROM (SELECT * FROM $firsts WHERE sequence_id IN (SELECT next_id FROM $pairs)) AS firsts
JOIN $trials AS later ON later.customer_id = firsts.customer_id AND later.visit_id > firsts.visit_id
GROUP BY sequence_id, period
