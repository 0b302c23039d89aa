-- One row per item, now also with its count among the baskets that hold the items asked for.
SELECT $items.*, coalesce(targets.count, 0) AS target_count
FROM $items LEFT JOIN ($counts) AS targets USING (item_id)
