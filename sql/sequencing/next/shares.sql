-- One row per item and cell: its share of the new items that were tried there.
SELECT sequence_id, cell, count(*) / min(cell_items) AS value
FROM $firsts
JOIN $trials USING (visit_id)
GROUP BY sequence_id, cell
