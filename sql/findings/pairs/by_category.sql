-- One row per pair whose items share a category or, for --across, differ in it.
SELECT pairs.*
FROM $pairs AS pairs
JOIN $items AS a ON a.item_id = pairs.prefix_id
JOIN $items AS b ON b.item_id = pairs.item_id
WHERE (a.category = b.category) = $is_within
