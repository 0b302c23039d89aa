-- One row per new line, with its spelling's number.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the smaller tables.
SELECT slice, $columns, code AS spelling
FROM $lines AS lines LEFT JOIN $codes AS codes ON $alike
