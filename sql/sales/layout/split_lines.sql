-- One row per item in a piece of a split basket. The 0 keeps a basket that has none.
SELECT basket_key, unnest(item_ids || [0]) AS item_id
FROM $pieces
WHERE is_split
