-- One row per day of the loaded sales, with its lines and its takings, less refunds. Undated lines have a null day.
SELECT $day AS day, sum(len(spellings)) AS lines, sum(list_sum($amounts)) AS takings
FROM $pieces
GROUP BY 1
ORDER BY 1
