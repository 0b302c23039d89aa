-- One row per line of an added slice that is to be stored.
SELECT slice, lines.*
FROM $lines AS lines JOIN $numbers ON added_part = $part AND $same_day
WHERE $is_wanted
