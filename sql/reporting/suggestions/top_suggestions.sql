-- One row for each of the items that are suggested most often.
SELECT item, min($label) AS label, count(*) AS times
FROM $table
GROUP BY item
ORDER BY times DESC, item
LIMIT $most
