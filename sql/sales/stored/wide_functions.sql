-- One row, if any of these functions is an aggregate, or a macro of the user's own.
SELECT function_name
FROM duckdb_functions()
WHERE lower(function_name) IN ($names)
  AND (function_type <> 'scalar' AND function_type <> 'macro' OR NOT internal OR macro_definition ILIKE '%select%')
LIMIT 1
