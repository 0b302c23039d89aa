-- One row per suggestion, with names in place of item ids. The reasons are looked up in a list of all the names, by id.
-- Joins as written: otherwise the list of all items may be copied into every row.
SELECT
    recipient_id,
    rank,
    item,
    label,
    score,
    list_select(
        (
            SELECT list(item ORDER BY item_id)
            FROM (SELECT unnest(range(1, max(item_id) + 1)) AS item_id FROM $items) LEFT JOIN $items USING (item_id)
        ),
        reason_ids
    ) AS because
FROM $suggestions JOIN $items USING (item_id)
