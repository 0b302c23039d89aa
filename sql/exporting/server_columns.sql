-- In PostgreSQL: one row per column of a table, with its type.
SELECT attname::text, format_type(atttypid, NULL)
FROM pg_catalog.pg_attribute
WHERE attrelid = $table::regclass AND attnum > 0 AND NOT attisdropped
