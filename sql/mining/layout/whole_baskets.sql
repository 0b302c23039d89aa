-- One row per basket: its only piece, or all its pieces merged.
SELECT basket_key, item_ids FROM $pieces WHERE NOT is_split
UNION ALL
SELECT basket_key, item_ids FROM $merged
