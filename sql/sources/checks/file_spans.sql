-- One row per file, with some figures of its rows.
SELECT $file, $figures
FROM ($rows) AS source
WHERE $test
GROUP BY $file
