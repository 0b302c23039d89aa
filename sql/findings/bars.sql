-- One row per group and length of itemset: the surprise that a finding needs. The allowed risk is shared between the
-- groups, halved for each length, and shared between all the ways to choose so many frequent items and part them in two.
WITH groups AS (
    SELECT group_key, count(*) AS choices
    FROM $items JOIN $thresholds USING (group_key)
    WHERE count >= min_count
    GROUP BY group_key
    HAVING count(*) > 1
)
SELECT
    group_key,
    length,
    ln((SELECT count(*) FROM groups) / $risk) + (length - 1) * ln(2) + ln(2 ** (length - 1) - 1)
        + lgamma(choices + 1) - lgamma(length + 1) - lgamma(greatest(choices - length, 0) + 1) AS bar
FROM groups, range(2, $longest + 1) AS lengths (length)
