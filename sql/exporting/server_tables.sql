-- In PostgreSQL: one row per table, view, index or sequence of a schema, with whether it is a table, and its comment.
-- A table that is published for replication refuses DELETE until it has a replica identity.
SELECT
    relname::text,
    relkind = 'r',
    coalesce(obj_description(pg_class.oid, 'pg_class'), ''),
    relreplident <> 'f'
        AND NOT EXISTS (
            SELECT FROM pg_catalog.pg_index
            WHERE indrelid = pg_class.oid AND (indisreplident OR indisprimary AND relreplident = 'd')
        )
        AND (nspname, relname) IN (SELECT schemaname, tablename FROM pg_catalog.pg_publication_tables) AS lacks_identity
FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = $schema
