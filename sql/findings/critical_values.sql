-- One row per group and length of itemset, with the surprisal that a finding needs. This is a Bonferroni correction. The
-- error rate is shared between the groups, halved for each length, and shared between all the ways to choose so many
-- frequent items and part them in two.
WITH groups AS (
    SELECT group_key, count(*) AS frequent_items
    FROM $items JOIN $min_counts USING (group_key)
    WHERE count >= min_count
    GROUP BY group_key
    HAVING count(*) > 1
)
SELECT
    group_key,
    length,
    ln((SELECT count(*) FROM groups) / $error_rate) + (length - 1) * ln(2) + ln(2 ** (length - 1) - 1)
        + lgamma(frequent_items + 1) - lgamma(length + 1) - lgamma(greatest(frequent_items - length, 0) + 1) AS critical_value
FROM groups, range(2, $longest + 1) AS lengths (length)
