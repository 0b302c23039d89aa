-- One row per purchase of an item that is not excluded, from a given day on.
SELECT *
FROM (
    SELECT lines.*, $item AS item
    FROM $lines AS lines
    $dictionary_join
    WHERE day >= CAST($first AS DATE) AND basket_key IS NOT NULL AND is_purchase
)
WHERE item IS NOT NULL AND item NOT IN (SELECT unnest(CAST([$excluded] AS VARCHAR[])))
