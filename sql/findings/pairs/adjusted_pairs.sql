-- One row per pair that reaches the minimum count, or is still expected to once days and stores are allowed for.
SELECT * EXCLUDE (factor) REPLACE (expected * factor AS expected), expected AS expected_by_size
FROM $pairs JOIN $factors USING (prefix_id, item_id)
WHERE greatest(count, expected * factor) >= $min_count
