-- One row per row of the source, with the value that DuckDB worked out for its case.
SELECT source.*, known.$alias
FROM ($rows) AS source
LEFT JOIN (SELECT * FROM $cases AS cases JOIN $values AS worked_out USING ($case)) AS known ON $is_same
