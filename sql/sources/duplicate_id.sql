-- One row, if any id is given twice, with its first and last rows.
SELECT id, min(rowid) + 1 AS first_row, max(rowid) + 1 AS last_row
FROM ids
GROUP BY id
HAVING count(*) > 1
ORDER BY first_row
LIMIT 1
