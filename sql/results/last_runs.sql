-- One row per analysis and command: its last run, in order of finishing.
SELECT name, run_id, CAST(started_at AS VARCHAR) AS started_at, command
FROM $runs
QUALIFY run_id = max(run_id) OVER (PARTITION BY name, command)
ORDER BY run_id
