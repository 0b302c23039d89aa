-- One row per item and period: how many new items its new buyers tried then, within the gap after they first bought it.
SELECT sequence_id, period, CAST(sum(new_items) AS DOUBLE) AS value
FROM $firsts
JOIN $followed USING (visit_id)
GROUP BY sequence_id, period
