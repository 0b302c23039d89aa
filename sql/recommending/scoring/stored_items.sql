-- One row per item that `affinities` knows, with its base, and its place among the best sellers of its group.
-- An excluded item has neither, so that it is never suggested.
WITH items AS (
    SELECT $group AS group_text, item_id, item, label, count, item IN (SELECT unnest(CAST([$excluded] AS VARCHAR[]))) AS is_excluded
    FROM $items
)
SELECT
    group_text,
    CAST(dense_rank() OVER (ORDER BY group_text) AS INTEGER) AS group_id,
    item_id,
    item,
    label,
    CASE WHEN NOT is_excluded THEN coalesce(weight, 0) END AS base,
    CASE WHEN NOT is_excluded THEN row_number() OVER (PARTITION BY group_text ORDER BY is_excluded, count DESC, item) END AS place
FROM items LEFT JOIN (SELECT suggested AS item_id, weight FROM $weights WHERE item_id = 0) USING (item_id)
