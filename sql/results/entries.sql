-- One row per table or view of an attached database.
SELECT schema_name, table_name, coalesce(ends_with(comment, $mark), false) AS is_ours, NULL AS view_sql
FROM duckdb_tables()
WHERE database_name = $catalog
UNION ALL
SELECT schema_name, view_name, coalesce(ends_with(comment, $mark), false), sql
FROM duckdb_views()
WHERE database_name = $catalog AND NOT internal
