-- One row, if a basket whose key ends in one of these values is in two files.
SELECT 1
FROM ($rows) AS source
WHERE $last IN ($ends)
GROUP BY $key
HAVING min($file) < max($file)
LIMIT 1
