-- One row per family, from the best selling: its items and what they are called, from the best selling too.
SELECT list(item_id ORDER BY count DESC, item), list(coalesce(label, item) ORDER BY count DESC, item)
FROM ($clusters) AS clusters JOIN $items USING (item_id)
GROUP BY cluster
HAVING count(*) >= $fewest
ORDER BY sum(count) DESC, min(item_id)
