-- One row per new basket and item of it that the model knows, by the model's id.
-- Joins as written: the lines must stream past the items, and so stay in the order of their baskets.
WITH known_items AS (
    SELECT new_items.item_id AS new_id, items.item_id
    FROM $new_items AS new_items JOIN $items AS items USING (group_text, item)
)
SELECT recipient_id, item_id
FROM (SELECT recipient_id, unnest(item_ids) AS new_id FROM $recipients) JOIN known_items USING (new_id)
