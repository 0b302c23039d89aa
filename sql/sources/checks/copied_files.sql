-- One row, if two of these files have the same rows, in any order.
WITH fingerprints AS (
    SELECT file, count(*) AS row_count, sum(line) AS fingerprint
    FROM (SELECT $file AS file, $line AS line FROM ($rows) AS source WHERE $file IN ($files)) AS lines
    GROUP BY file
)
SELECT min(file) AS one, max(file) AS other
FROM fingerprints
GROUP BY row_count, fingerprint
HAVING count(*) > 1
ORDER BY one
LIMIT 1
