-- One row per command of an analysis: its latest run, in order of finishing.
SELECT command, parameters, started_at, seconds, version, rows_read, rows_skipped, rows_without_item
FROM $runs
WHERE lower(name) = lower($schema)
QUALIFY run_id = max(run_id) OVER (PARTITION BY command)
ORDER BY run_id
