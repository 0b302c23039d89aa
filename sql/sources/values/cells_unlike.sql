-- One row, if any cell of the column does not match the pattern.
SELECT $cell
FROM $table
WHERE NOT regexp_full_match($cell, $pattern) AND NOT regexp_full_match($cell, $missing)
LIMIT 1
