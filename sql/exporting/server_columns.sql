-- In PostgreSQL: one row per column of a table, in order, with its type, its comment and whether the server computes it.
SELECT attname::text, format_type(atttypid, NULL), coalesce(col_description(attrelid, attnum), ''), attgenerated <> ''
FROM pg_catalog.pg_attribute
WHERE attrelid = $table::regclass AND attnum > 0 AND NOT attisdropped
ORDER BY attnum
