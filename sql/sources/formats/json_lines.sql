-- One row per line of a JSON Lines file.
SELECT CASE WHEN json_type(json) = 'OBJECT' THEN json ELSE error('A line holds ' || left(json, 40) || '.') END AS record
FROM read_ndjson_objects($file, hive_partitioning = false)
