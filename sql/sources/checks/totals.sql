-- One row per cell of a column that reads as a total: the first file that has it, and the most times that any file does.
WITH totals AS (
    SELECT cell, file, count(*) AS times
    FROM (SELECT $cell AS cell, $file AS file FROM ($rows) AS source) AS cells
    -- CASE makes sure that the quick test comes first.
    WHERE CASE WHEN $could_match THEN regexp_full_match(cell, $pattern) END
    GROUP BY cell, file
)
SELECT cell, min(file) AS file, max(times) AS times
FROM totals
GROUP BY cell
ORDER BY file, cell
