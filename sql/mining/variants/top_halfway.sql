-- One row per group, after a trial that was cut short.
SELECT group_key, floor, greatest(min_count, (min_count + above) // 2) AS min_count, above, min_count AS below
FROM $groups
