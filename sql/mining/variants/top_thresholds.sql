-- One row per group, with the threshold that it has settled on, or else the next one to try.
SELECT group_key, coalesce(min_count, greatest(floor, CAST(ceil(ceiling * $share) AS BIGINT))) AS min_count
FROM $ranges LEFT JOIN $settled USING (group_key)
