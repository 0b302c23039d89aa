-- One row, if a stored spelling stands for other items now than it did, as when the hierarchy has moved its item.
WITH old_items AS (
    SELECT spelling, item_id
    FROM (SELECT spelling, unnest(item_ids) AS old_id FROM $old_codes) LEFT JOIN $renumbering USING (old_id)
),
new_items AS (
    SELECT spelling, item_id FROM $codes SEMI JOIN $old_codes USING (spelling)
)
(SELECT * FROM old_items EXCEPT SELECT * FROM new_items) UNION ALL (SELECT * FROM new_items EXCEPT SELECT * FROM old_items)
LIMIT 1
