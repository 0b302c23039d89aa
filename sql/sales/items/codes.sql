-- One row per spelling and number that it stands for.
SELECT DISTINCT spelling, item_id
FROM $spellings JOIN $item_names USING (group_key, item)
