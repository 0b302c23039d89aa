-- One row per line of an added slice that is in a basket.
SELECT slice, lines.*
FROM $lines AS lines JOIN $numbers ON added_part = $part AND $same_day
WHERE basket_key IS NOT NULL
