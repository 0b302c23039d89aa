-- One row per case and item of it that `affinities` knows.
-- Joins as written: the lines must stream past the items, and so stay in the order of their cases.
WITH known AS (
    SELECT present.item_id AS new_id, items.item_id FROM $present AS present JOIN $items AS items USING (group_text, item)
)
SELECT case_id, item_id, 1 AS strength
FROM (SELECT case_id, unnest(item_ids) AS new_id FROM $cases) JOIN known USING (new_id)
