-- One row per run that is older than the loaded sales, with the time at which they last changed.
-- Such a run used an earlier load, or read the same files itself.
WITH loads AS (
    SELECT run_id, paths, started_at FROM $runs WHERE command = 'load' AND lower(name) = lower($schema)
)
SELECT earlier.run_id, latest.started_at AS changed_at
FROM $runs AS earlier, loads AS latest
WHERE latest.run_id = $changed_by AND earlier.run_id < latest.run_id AND earlier.command <> 'load'
  AND (
      earlier.load_id IN (SELECT run_id FROM loads)
      -- An analysis of the load's own name would now use that load, whichever it used before.
      OR (earlier.load_id IS NOT NULL AND lower(earlier.name) = lower($schema))
      OR (earlier.paths = latest.paths AND len(latest.paths) > 0)
  )
