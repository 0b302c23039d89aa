-- In PostgreSQL: one row per transaction of another session that holds a snapshot of this database.
SELECT virtualxid
FROM pg_catalog.pg_locks JOIN pg_catalog.pg_stat_activity USING (pid)
WHERE virtualxid = virtualtransaction AND backend_xmin IS NOT NULL
    AND datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
