-- One row per distinct value of a condition's columns, with a number by which DuckDB's verdict on it can come back.
SELECT monotonically_increasing_id() AS $case, *
FROM (SELECT DISTINCT $columns FROM ($rows) AS source) AS cases
