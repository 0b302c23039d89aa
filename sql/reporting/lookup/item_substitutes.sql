-- One row per item asked for that has substitutes: the first of them, and the percentage of its sales that all cover.
SELECT $group, [item], list(substitute ORDER BY rank), [], CAST(round(100 * any_value(covered_share)) AS INTEGER)
FROM $table JOIN $review USING (item)
WHERE rank <= $neighbours AND item IN (SELECT item FROM ($items))
GROUP BY item
ORDER BY item
