-- One row, if `segment` has run for this analysis: its options, and its source's last day.
SELECT parameters, last_day
FROM $runs
WHERE lower(name) = lower($name) AND command = 'segment'
ORDER BY run_id DESC
LIMIT 1
