-- One row per cell of a column that reads as a total: the first file that has it, and the most times that any file does.
WITH found AS (
    SELECT cell, file, count(*) AS times
    FROM (SELECT $cell AS cell, $file AS file FROM ($rows) AS source) AS cells
    -- Most receipts have digits in them, which is far quicker to see.
    WHERE CASE WHEN $has_words THEN regexp_full_match(cell, $pattern) END
    GROUP BY cell, file
)
SELECT cell, min(file) AS file, max(times) AS times
FROM found
GROUP BY cell
ORDER BY file, cell
