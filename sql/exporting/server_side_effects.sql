-- In PostgreSQL: one row per object through which replacing a table's rows would reach other rows, with the remedy.
-- A foreign key with no action is harmless if it can wait until the new rows are there.
SELECT
    format('the foreign key %I of %s', conname, conrelid::regclass),
    'Drop it, or make it DEFERRABLE with no ON DELETE action.'
FROM pg_catalog.pg_constraint
WHERE confrelid = $table::regclass AND NOT (confdeltype = 'a' AND condeferrable)
UNION ALL
-- These bits of tgtype are INSERT, DELETE and UPDATE.
SELECT format('the trigger %I', tgname), 'Drop or disable it.'
FROM pg_catalog.pg_trigger
WHERE tgrelid = $table::regclass AND NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgtype & (4 | 8 | 16) <> 0
UNION ALL
SELECT format('the rule %I', rulename), 'Drop or disable it.'
FROM pg_catalog.pg_rewrite
WHERE ev_class = $table::regclass AND ev_enabled IN ('O', 'A')
UNION ALL
SELECT format('the inheriting table %s', inhrelid::regclass), 'Detach it, with ALTER TABLE and NO INHERIT.'
FROM pg_catalog.pg_inherits
WHERE inhparent = $table::regclass
