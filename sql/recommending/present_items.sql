-- One row per item that the new baskets hold, with its group as text.
SELECT item_id, $group AS group_text, item
FROM $item_names
