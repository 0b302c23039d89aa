-- One row, if a stored spelling stands for other items now than it did.
WITH were AS (
    SELECT spelling, item_id
    FROM (SELECT spelling, unnest(item_ids) AS old_id FROM $known) LEFT JOIN $renumbering USING (old_id)
),
are AS (
    SELECT spelling, item_id FROM $codes SEMI JOIN $known USING (spelling)
)
(SELECT * FROM were EXCEPT SELECT * FROM are) UNION ALL (SELECT * FROM are EXCEPT SELECT * FROM were)
LIMIT 1
