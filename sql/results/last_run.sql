-- One row, if this command has run for this analysis. The history of an earlier release has no last_day.
SELECT started_at, last_day, rows_read
FROM (FROM $runs UNION ALL BY NAME (SELECT CAST(NULL AS DATE) AS last_day WHERE false))
WHERE lower(name) = lower($name) AND command = $command
ORDER BY run_id DESC
LIMIT 1
