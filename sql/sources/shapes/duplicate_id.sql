-- One row, if any id is given twice, with its first and last rows.
SELECT id, min(position) AS first_row, max(position) AS last_row
FROM ($ids)
GROUP BY id
HAVING count(*) > 1
ORDER BY first_row
LIMIT 1
