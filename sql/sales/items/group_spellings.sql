-- One row per spelling and item or group above it. A line then stands for the groups as well as for the item.
SELECT spelling, group_key, item, tidy_label, lines FROM $spellings
UNION ALL
SELECT spelling, group_key, item_group, NULL, lines FROM $spellings JOIN $hierarchy USING (item)
