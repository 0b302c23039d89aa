-- One row per frequent item. Its only subset is the empty one, which no rule has as a side.
SELECT itemset_id, count, item_id, prefix_id AS subset_id, CAST(NULL AS BIGINT) AS subset_count
FROM $level
