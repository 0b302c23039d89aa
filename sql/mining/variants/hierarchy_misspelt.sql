-- One row, if an item that the hierarchy lacks is there as the number that it looks like, as 1.1 for 1.10.
SELECT sold.item, listed.item AS saved
FROM $items AS sold JOIN $hierarchy AS listed ON TRY_CAST(sold.item AS DOUBLE) = TRY_CAST(listed.item AS DOUBLE)
WHERE sold.item NOT IN (SELECT item FROM $hierarchy)
    AND listed.item NOT IN (SELECT item FROM $items)
    AND abs(TRY_CAST(sold.item AS DOUBLE)) < 1e15
ORDER BY ALL
LIMIT 1
