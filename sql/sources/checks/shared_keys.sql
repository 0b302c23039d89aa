-- One row if any basket is in two files, among those whose key's last column has one of these values.
SELECT 1
FROM ($rows) AS source
WHERE $last IN ($ends)
GROUP BY $key
HAVING min($file) < max($file)
LIMIT 1
