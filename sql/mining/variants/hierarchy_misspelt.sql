-- One row, if an item that the hierarchy lacks is there as the number that it looks like, as 1.1 for 1.10.
SELECT $items.item, $hierarchy.item AS saved
FROM $items JOIN $hierarchy ON TRY_CAST($items.item AS DOUBLE) = TRY_CAST($hierarchy.item AS DOUBLE)
WHERE $items.item NOT IN (SELECT item FROM $hierarchy) AND $hierarchy.item NOT IN (SELECT item FROM $items)
  AND abs(TRY_CAST($items.item AS DOUBLE)) < 1e15
ORDER BY ALL
LIMIT 1
