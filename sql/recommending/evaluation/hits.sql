-- One row per case, with how many of a method's suggestions it did have.
WITH met AS (
    SELECT case_id, count(*) AS hits
    FROM $suggested JOIN $names USING (item_id) SEMI JOIN $truth USING (case_id, item)
    GROUP BY case_id
)
SELECT
    $method AS method,
    case_id,
    coalesce(hits, 0) AS hits,
    (SELECT count(DISTINCT item_id) FROM $suggested SEMI JOIN $cases USING (case_id)) / $items AS coverage
FROM $cases LEFT JOIN met USING (case_id)
