-- One row per suggestion, with names for its numbers.
-- Joins as written: otherwise the list of all items may be copied into every row.
SELECT
    case_id,
    rank,
    item,
    label,
    score,
    list_select(
        (
            SELECT list(item ORDER BY item_id)
            FROM (SELECT unnest(range(1, max(item_id) + 1)) AS item_id FROM $items) LEFT JOIN $items USING (item_id)
        ),
        reasons
    ) AS because
FROM $explained JOIN $items USING (item_id)
