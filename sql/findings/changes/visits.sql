-- One row per basket that holds a product, and not only fees.
SELECT $customer AS customer, day
FROM $baskets
WHERE len(item_ids) > 0 AND NOT list_has_all(CAST([$fees] AS INTEGER[]), item_ids)
