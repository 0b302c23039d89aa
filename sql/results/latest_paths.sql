-- One row per file, folder or glob that a command of some analysis read when it last ran.
SELECT DISTINCT unnest(paths) AS path
FROM (FROM $runs QUALIFY run_id = max(run_id) OVER (PARTITION BY lower(name), command))
ORDER BY path
