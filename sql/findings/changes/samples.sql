-- One row per group of each side.
WITH sized AS (
    SELECT side, group_text, count(*) AS baskets FROM ($baskets) GROUP BY side, group_text
)
SELECT CAST(row_number() OVER (ORDER BY side, group_text) AS INTEGER) AS sample_id, *
FROM sized LEFT JOIN ($own_groups) USING (group_text)
