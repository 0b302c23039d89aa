-- One row per case, with how many suggestions a method made, and how many of them it did have.
WITH made AS (
    SELECT case_id, count(*) AS suggestions FROM $suggested GROUP BY case_id
),
met AS (
    SELECT case_id, count(*) AS hits
    FROM $suggested JOIN $names USING (item_id) SEMI JOIN $truth USING (case_id, item)
    GROUP BY case_id
)
SELECT
    $method AS method,
    case_id,
    coalesce(suggestions, 0) AS suggestions,
    coalesce(hits, 0) AS hits,
    (SELECT count(DISTINCT item_id) FROM $suggested SEMI JOIN $cases USING (case_id)) / $items AS coverage
FROM $cases LEFT JOIN made USING (case_id) LEFT JOIN met USING (case_id)
