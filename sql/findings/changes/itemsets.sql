-- One row per itemset that must be counted: each rule's items, each of its sides, and each item alone.
WITH listed AS (
    SELECT unnest([item_ids, left_ids, right_ids]) AS item_ids FROM $rules
    UNION
    SELECT [item_id] FROM $items WHERE is_in_a_rule
)
SELECT CAST(row_number() OVER (ORDER BY item_ids) AS INTEGER) AS itemset_id, item_ids
FROM listed
