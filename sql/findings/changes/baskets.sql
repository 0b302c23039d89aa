-- One row per basket of one side, with its size, and the shared ids of those of its items that some rule has.
-- Joins as written: otherwise the list of all items may be copied into every row.
SELECT
    sample_id, customer, day, store,
    CAST(len(item_ids) AS INTEGER) AS size,
    list_filter(
        list_select(
            (
                -- Each item's shared id, at the side's own number for it.
                SELECT list(CASE WHEN is_in_a_rule THEN shared.item_id END ORDER BY own_id)
                FROM (SELECT unnest(range(1, max(item_id) + 1)) AS own_id FROM $own_items WHERE side = $side) AS every
                LEFT JOIN $own_items AS own ON own.item_id = own_id AND own.side = $side
                LEFT JOIN $items AS shared ON shared.item = own.item
            ),
            item_ids
        ),
        lambda id: id IS NOT NULL
    ) AS item_ids
FROM ($baskets) AS baskets
JOIN (SELECT sample_id, group_text FROM $samples WHERE side = $side) USING (group_text)
