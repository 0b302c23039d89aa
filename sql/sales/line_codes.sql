-- One row per value of a column, with a number that keeps the values' order, as a join to the lines.
LEFT JOIN (
    SELECT value, CAST(row_number() OVER (ORDER BY value) AS INTEGER) AS code
    FROM (SELECT DISTINCT $column AS value FROM $rows)
) AS $codes ON $codes.value = lines.$column
