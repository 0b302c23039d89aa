-- One row per group of each side. The samples that are set against each other have the same `comparison`.
WITH sized AS (
    SELECT side, group_text, count(*) AS baskets FROM ($baskets) GROUP BY side, group_text
)
SELECT
    CAST(row_number() OVER (ORDER BY side, group_text) AS INTEGER) AS sample_id,
    CAST(dense_rank() OVER (ORDER BY CASE WHEN $has_two_sides THEN group_text END) AS INTEGER) AS comparison,
    *
FROM sized LEFT JOIN ($own_groups) USING (group_text)
