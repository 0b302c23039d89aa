-- One row, if a lookup table has a row for any line of the source.
SELECT 1
FROM (SELECT $key AS key FROM ($rows) AS source) AS sales JOIN $lookup ON sales.key = "(lookup key)"
LIMIT 1
