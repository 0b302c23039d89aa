-- One row, if any of these functions may look at other rows: an aggregate, the user's own, or a macro with a query.
SELECT function_name
FROM duckdb_functions()
WHERE lower(function_name) IN ($names)
  AND (function_type <> 'scalar' AND function_type <> 'macro' OR NOT internal OR macro_definition ILIKE '%select%')
LIMIT 1
