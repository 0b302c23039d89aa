-- One row per pair that is frequent, or was expected to be.
SELECT prefix_id, item_id, count, expected FROM ($frequent)
UNION ALL
SELECT prefix_id, item_id, coalesce(count, 0), expected FROM $missed LEFT JOIN $counts USING (prefix_id, item_id)
