-- One row per file whose path alone shows that none of its rows passes a condition.
SELECT "(file)"
FROM (SELECT file AS "(file)", $columns FROM (SELECT unnest([$files]) AS file)) AS source
WHERE ($tests) IS NOT TRUE
