-- One row per set of items that differ only in letter case.
SELECT list_sort(list(DISTINCT item)) AS items
FROM item_names
GROUP BY lower(item)
HAVING min(item) <> max(item)
ORDER BY items
