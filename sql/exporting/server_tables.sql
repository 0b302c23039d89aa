-- In PostgreSQL: one row per table, view, index or sequence of a schema, with whether it is a table, and its comment.
SELECT relname::text, relkind = 'r', coalesce(obj_description(pg_class.oid, 'pg_class'), '')
FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = $schema
