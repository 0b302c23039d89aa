-- One row per item that has substitutes: all of them, and the percentage of its sales that they cover.
SELECT
    $group, item, list(substitute ORDER BY rank), [], CAST(round(100 * any_value(covered_share)) AS INTEGER), 1 AS place
FROM $table JOIN $review USING (item)
GROUP BY item
