-- One row per frequent item: its place in ascending order, and what a rule calls it.
WITH captioned AS (
    SELECT
        item_id,
        group_key,
        item,
        CASE
            WHEN label IS NULL OR label = item THEN item
            WHEN count(*) OVER (PARTITION BY group_key, coalesce(label, item)) > 1 THEN label || ' (' || item || ')'
            ELSE label
        END AS caption
    FROM $items
)
SELECT item_id, CAST(row_number() OVER (ORDER BY group_key, item) AS INTEGER) AS place, item, caption
FROM captioned
WHERE item_id IN (SELECT item_id FROM $level)
