-- One row per group, with the first minimum count to try: half that of its commonest item.
-- `lowest` is the least that the options allow. `too_high` is the least that is known to give too few rules, or null once
-- the group has settled. `too_low` is one at which a trial was stopped for its size.
SELECT
    group_key,
    min_count AS lowest,
    greatest(min_count, (max($tested_count) + 1) // 2) AS min_count,
    max($tested_count) + 1 AS too_high,
    CAST(NULL AS BIGINT) AS too_low
FROM $items JOIN $lowest AS allowed USING (group_key)
GROUP BY group_key, allowed.min_count
