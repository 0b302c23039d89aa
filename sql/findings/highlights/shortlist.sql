-- One row per candidate among its group's best $size, with its place. The score is half the G statistic, which grows
-- with both the number of baskets and how far it is above the baseline.
WITH scored AS NOT MATERIALIZED (
    SELECT
        candidates.*,
        group_key,
        baskets,
        round(candidates.count * ln(candidates.count / baseline) - candidates.count + baseline, 6) AS score
    FROM $candidates AS candidates
    JOIN $items ON item_id = left_ids[1]
    WHERE coalesce(customers >= $fewest_customers, true)
),
-- Ordering millions of rows by their lists is slow, so most are ruled out by score alone.
cutoffs AS (
    SELECT group_key, min(score) AS least_score
    FROM (SELECT group_key, score FROM scored QUALIFY row_number() OVER (PARTITION BY group_key ORDER BY score DESC) <= $size)
    GROUP BY group_key
),
placed AS (
    SELECT scored.*, row_number() OVER (PARTITION BY group_key ORDER BY score DESC, left_ids, right_ids) AS place
    FROM scored JOIN cutoffs USING (group_key)
    WHERE score >= least_score
    QUALIFY place <= $size
)
SELECT *, dense_rank() OVER (ORDER BY group_key) AS group_id FROM placed
