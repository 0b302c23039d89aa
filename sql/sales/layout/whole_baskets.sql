-- One row per basket: its only piece, or all its pieces merged.
$whole
UNION ALL
SELECT basket_key, item_ids FROM $merged
