-- One row per range of items, with the last item in it. The ranges have about equal numbers of lines.
SELECT max(item_id) AS last_item
FROM (
    SELECT item_id, floor($parts * (sum(count) OVER (ORDER BY item_id) - count) / sum(count) OVER ()) AS part
    FROM $items
    WHERE item_id BETWEEN $first AND $last
) AS placed
GROUP BY part
ORDER BY last_item
