-- One row per set of items that differ only in letter case, in the spaces inside them, or by a .0.
SELECT list_sort(list(DISTINCT item)) AS items
FROM $items
GROUP BY regexp_replace(regexp_replace(lower(item), '[\s\p{Z}]+', ' ', 'g'), '^(\d+)\.0$', '\1')
HAVING min(item) <> max(item)
ORDER BY items
