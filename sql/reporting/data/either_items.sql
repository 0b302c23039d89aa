-- One row per item and group, from the first table or, for an item that it lacks, from the second.
SELECT item, label, count FROM $first
UNION ALL
SELECT item, label, count FROM $second ANTI JOIN $first USING (item)
