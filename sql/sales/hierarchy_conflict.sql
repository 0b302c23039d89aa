-- One row, if any item has two groups in the same column.
SELECT item, list(item_group ORDER BY item_group) AS groups
FROM $hierarchy
GROUP BY item, tier
HAVING count(*) > 1
ORDER BY item
LIMIT 1
