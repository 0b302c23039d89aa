-- One row per item and cell: how many new items its new buyers tried there, within the gap after they first bought it.
SELECT sequence_id, cell, CAST(sum(new_items) AS DOUBLE) AS value
FROM $firsts
JOIN $followed USING (visit_id)
GROUP BY sequence_id, cell
