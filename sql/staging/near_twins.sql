-- One row per set of items that differ only in letter case, or in the spaces inside them.
SELECT list_sort(list(DISTINCT item)) AS items
FROM $items
GROUP BY regexp_replace(lower(item), '[\s\p{Z}]+', ' ', 'g')
HAVING min(item) <> max(item)
ORDER BY items
