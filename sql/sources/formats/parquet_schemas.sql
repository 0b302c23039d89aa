-- One row per Parquet file: its columns and their types as one text, and those that hold Spark's kind of timestamp.
SELECT
    file_name,
    list((name, type, logical_type, converted_type, scale) ORDER BY column_id)::VARCHAR AS columns,
    coalesce(list(name ORDER BY column_id) FILTER (type = 'INT96'), []) AS instants
FROM parquet_schema([$files])
GROUP BY file_name
