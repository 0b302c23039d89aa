-- Level 1: one row per frequent item, with the columns of level.sql. Its prefix and its suffix are its group's empty
-- sequence. The ids follow the items' text, so that a step's items are in ascending order.
SELECT
    place AS sequence_id,
    group_id AS prefix_id,
    group_id AS suffix_id,
    CAST(row_number() OVER (PARTITION BY group_id ORDER BY place) AS INTEGER) AS sibling,
    true AS starts_step,
    group_id,
    min_count,
    count,
    customers AS suffix_count,
    CAST(NULL AS BIGINT) AS earlier_count,
    item_id,
    CAST(1 AS SMALLINT) AS step,
    item_id AS item_1,
    CAST(1 AS SMALLINT) AS step_1
FROM $item_order
JOIN $items USING (item_id)
