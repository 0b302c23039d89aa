-- One row per item that `affinities` knows, with its group, and its rank among the best sellers of that group.
-- An excluded item has no rank, so that it is never suggested.
WITH items AS (
    SELECT $group AS group_text, item_id, item, label, count FROM $items
)
SELECT
    group_text,
    CAST(dense_rank() OVER (ORDER BY group_text) AS INTEGER) AS group_id,
    item_id,
    item,
    label,
    CASE WHEN item NOT IN (SELECT unnest(CAST([$excluded] AS VARCHAR[])))
        THEN row_number() OVER (PARTITION BY group_text ORDER BY count DESC, item)
    END AS fallback_rank
FROM items
