-- One row per Parquet file, with its columns and their types as one text.
SELECT file_name, list((name, type, logical_type, converted_type, scale) ORDER BY column_id)::VARCHAR AS columns
FROM parquet_schema([$files])
GROUP BY file_name
