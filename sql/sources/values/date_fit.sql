-- One row: how well one reading of a column of dates fits it, and a cell that a rival reading takes otherwise.
WITH readings AS (
    SELECT $cell AS cell, $reading AS reading, $rival AS rival
    FROM (SELECT DISTINCT $cell FROM $table)
    WHERE NOT regexp_full_match($cell, $missing)
)
SELECT
    count(*) FILTER (reading IS NULL) AS misfits,
    min(cell) FILTER (reading IS NULL) AS misfit,
    min(cell) FILTER (reading <> rival) AS doubtful,
    date_diff('day', min(reading), max(reading)) AS days,
    coalesce(bool_or(regexp_matches(cell, $zoned)), false) AS has_zones
FROM readings
