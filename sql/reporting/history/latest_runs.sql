-- One row per command of an analysis: its latest run, in order of finishing.
SELECT command, parameters, started_at, seconds, version, rows_read, rows_skipped, rows_without_item, rows_returned,
    run_id, load_id, last_day
-- The history of an earlier release has no count of returns, no loads and no last day.
FROM (
    FROM $runs
    UNION ALL BY NAME
    SELECT CAST(NULL AS BIGINT) AS rows_returned, CAST(NULL AS BIGINT) AS load_id, CAST(NULL AS DATE) AS last_day WHERE false
)
WHERE lower(name) = lower($schema)
QUALIFY run_id = max(run_id) OVER (PARTITION BY command)
ORDER BY run_id
