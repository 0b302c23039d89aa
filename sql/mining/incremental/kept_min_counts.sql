-- One row per group, as it is kept for the next run: its lower count, and the minimum count at which --top may start.
SELECT
    group_key,
    lower_count,
    greatest(lower_count, next_run.min_count) AS min_count,
    $last_mined_partition AS last_mined_partition,
    CAST($max_length AS BIGINT) AS max_length
FROM $min_counts JOIN $next_min_counts AS next_run USING (group_key)
