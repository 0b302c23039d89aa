-- One row per item that could be suggested and has a label: that of the group in which it sells most.
SELECT item, first(label ORDER BY count DESC, label) AS label
FROM $items
WHERE label IS NOT NULL AND item IN (SELECT unnest(consequent) FROM $rules)
GROUP BY item
