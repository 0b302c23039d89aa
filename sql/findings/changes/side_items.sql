-- One row per item of an analysis.
SELECT item_id, item, count FROM $items
