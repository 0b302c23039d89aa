-- One row per row of the source, with the result that DuckDB gave for its values.
SELECT source.*, evaluated.$alias
FROM ($rows) AS source
LEFT JOIN (
    SELECT * FROM $distinct_values AS distinct_values JOIN $results AS results USING ($id)
) AS evaluated ON $is_same
