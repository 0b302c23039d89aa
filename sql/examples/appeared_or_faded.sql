-- Which rules really grew or faded? One row per rule. Needs `basketry compare --name later --against earlier`.
SELECT
    CASE WHEN confidence > other_confidence THEN 'grew' ELSE 'faded' END AS change,
    rule,
    other_confidence AS confidence_before,
    confidence AS confidence_after,
    other_count AS baskets_before,
    count AS baskets_after
FROM later.changes
WHERE is_significant
ORDER BY p_value, rule
