-- One row: how many of a column's cells say yes or no, and how many are not missing.
SELECT count(*) FILTER (regexp_full_match($cell, $yes) OR regexp_full_match($cell, $no)) AS answers, count(*) AS cells
FROM $table
WHERE NOT regexp_full_match($cell, $missing)
