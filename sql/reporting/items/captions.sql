-- One row per item, over all groups: what to call it, and the baskets that hold it. Items that share a label stay apart.
WITH totals AS (
    SELECT item, first(label ORDER BY label IS NULL, count DESC, label) AS label, CAST(sum(count) AS BIGINT) AS baskets
    FROM $items
    GROUP BY item
)
SELECT
    item,
    CASE
        WHEN label IS NULL OR label = item THEN item
        WHEN count(*) OVER (PARTITION BY coalesce(label, item)) > 1 THEN label || ' (' || item || ')'
        ELSE label
    END AS caption,
    baskets
FROM totals
