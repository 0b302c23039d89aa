-- In PostgreSQL: one row per view, index, constraint or grant that is on one column. A view depends on it by its rule.
SELECT regexp_replace(pg_describe_object(classid, objid, objsubid), '^rule _RETURN on ', '')
FROM pg_catalog.pg_depend JOIN pg_catalog.pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
WHERE refclassid = 'pg_class'::regclass AND attrelid = $table::regclass AND attname = $column
UNION
SELECT 'a grant'
FROM pg_catalog.pg_attribute
WHERE attrelid = $table::regclass AND attname = $column AND attacl IS NOT NULL
ORDER BY 1
