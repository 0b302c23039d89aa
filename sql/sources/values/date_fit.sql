-- One row: how well one parser reads a column of dates, and a cell that a rival parser takes for another date.
WITH dates AS (
    SELECT $cell AS cell, $parsed AS parsed, $rival AS rival
    FROM (SELECT DISTINCT $cell FROM $table)
    WHERE NOT regexp_full_match($cell, $missing)
)
SELECT
    count(*) FILTER (parsed IS NULL) AS n_unparsed,
    min(cell) FILTER (parsed IS NULL) AS unparsed,
    min(cell) FILTER (parsed <> rival) AS ambiguous,
    date_diff('day', min(parsed), max(parsed)) AS days,
    coalesce(bool_or(regexp_matches(cell, $zoned)), false) AS has_zones
FROM dates
