-- One row per spelling and group above its item. A line then stands for the groups as well as for the item.
SELECT spelling, group_key, item_group AS item, NULL AS tidy_label, lines, keyless, returned
FROM $spellings JOIN $hierarchy USING (item)
