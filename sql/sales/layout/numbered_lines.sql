-- One row per line of a basket, with its item's number. A line without an item has 0, which keeps its basket.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the items' codes.
SELECT basket_key, $beside coalesce(item_id, 0) AS item_id
FROM $lines LEFT JOIN $codes USING (spelling)
WHERE basket_key IS NOT NULL
