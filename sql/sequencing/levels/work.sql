-- One row per sequence that has $min_count customers: how many sequences it would be joined to, and about how many
-- of their matches it would meet. For that, those who show the two are taken to be unrelated, given what they share.
WITH kept AS (
    SELECT * FROM $level WHERE count >= $min_count
),
continuations AS (
    SELECT prefix_id AS suffix_id, count(*) AS candidates, CAST(sum(count) AS DOUBLE) AS matches FROM kept GROUP BY prefix_id
)
SELECT
    sequence_id,
    suffix_id,
    count,
    coalesce(candidates, 0) AS candidates,
    coalesce(matches, 0) * count / suffix_count AS comparisons
FROM kept
LEFT JOIN continuations USING (suffix_id)
