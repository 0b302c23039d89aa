-- One row, if a lookup table has any key more than once.
SELECT CAST("(lookup key)" AS VARCHAR) AS key, count(*)
FROM $lookup
WHERE "(lookup key)" IS NOT NULL
GROUP BY "(lookup key)"
HAVING count(*) > 1
ORDER BY 1
LIMIT 1
