-- One row per group: the floor of its base, and the threshold at which --top may start the next night.
SELECT
    group_key,
    floor,
    greatest(floor, starts.min_count) AS min_count,
    $base AS base,
    CAST($max_length AS BIGINT) AS max_length
FROM $floors JOIN $starts AS starts USING (group_key)
