-- One row per group, with the first threshold to try. `above` is the lowest that is known to give too few rules, or null
-- once the group has settled. `below` is one at which a trial was cut short.
SELECT
    group_key,
    min_count AS floor,
    greatest(min_count, (max($tested) + 1) // 2) AS min_count,
    max($tested) + 1 AS above,
    CAST(NULL AS BIGINT) AS below
FROM $items JOIN $thresholds AS floors USING (group_key)
GROUP BY group_key, floors.min_count
