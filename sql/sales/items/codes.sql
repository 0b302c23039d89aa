-- One row per spelling and item that it stands for. With a hierarchy, it stands for several.
SELECT DISTINCT spelling, item_id
FROM $spellings JOIN $item_names USING (group_key, item)
