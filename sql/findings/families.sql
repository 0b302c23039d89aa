-- One row per item that belongs to a family.
SELECT $groups family, name, item, label
FROM $members JOIN $items USING (item_id)
ORDER BY family, count DESC, item
