-- One row, if this command has run for this analysis. The history of an earlier release lacks some columns.
SELECT started_at, last_day, rows_read, parameters, load_id
FROM (FROM $runs UNION ALL BY NAME (SELECT CAST(NULL AS DATE) AS last_day, CAST(NULL AS BIGINT) AS load_id WHERE false))
WHERE lower(name) = lower($name) AND command = $command
ORDER BY run_id DESC
LIMIT 1
