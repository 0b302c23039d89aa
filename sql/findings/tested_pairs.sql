-- One row per pair, rarer item first, with what chance would give it, and whether it is further off than chance explains.
WITH barred AS (
    SELECT pairs.*, bar
    FROM ($pairs) AS pairs
    JOIN $items AS items ON items.item_id = pairs.prefix_id
    JOIN $bars AS bars ON bars.group_key = items.group_key AND bars.length = 2
)
SELECT
    prefix_id, item_id, count, expected,
    CAST(CASE WHEN $is_above THEN 1 WHEN $is_below THEN -1 ELSE 0 END AS TINYINT) AS direction
FROM barred
