-- One row per candidate among the best $size of its group and kind, with its place in its group. The two kinds are those
-- across categories, and the rest. The score is half the G statistic, which grows with both the number of baskets and how
-- far it is above the baseline. `is_in_doubt` marks the last row of a kind that has more, and any row whose dispersion is
-- not yet known, which may therefore belong further down.
WITH scored AS NOT MATERIALIZED (
    SELECT
        candidates.*,
        group_key,
        baskets,
        is_across IS TRUE AS kind,
        round((candidates.count * ln(candidates.count / baseline) - candidates.count + baseline) / coalesce(dispersion, 1), 6)
            AS score
    FROM $candidates AS candidates
    JOIN $items ON item_id = left_ids[1]
    WHERE coalesce(customers >= $fewest_customers, true)
),
-- Ordering millions of rows by their lists is slow, so most are ruled out by score alone.
cutoffs AS (
    SELECT group_key, kind, min(score) AS least_score
    FROM (
        SELECT group_key, kind, score FROM scored QUALIFY row_number() OVER (PARTITION BY group_key, kind ORDER BY score DESC) <= $size
    )
    GROUP BY group_key, kind
),
best AS (
    SELECT
        scored.*,
        row_number() OVER (PARTITION BY group_key, kind ORDER BY score DESC, left_ids, right_ids) AS place_in_kind
    FROM scored JOIN cutoffs USING (group_key, kind)
    WHERE score >= least_score
    QUALIFY place_in_kind <= $size
)
SELECT
    *,
    dense_rank() OVER (ORDER BY group_key) AS group_id,
    row_number() OVER (PARTITION BY group_key ORDER BY score DESC, left_ids, right_ids) AS place,
    dispersion IS NULL OR place_in_kind = $size AS is_in_doubt
FROM best
