-- One row per basket that has a customer and a date. Its day counts from the start of the sales.
SELECT $group AS group_key, customer, CAST(date_diff('day', CAST($start AS DATE), day) AS INTEGER) AS day, item_ids
FROM $baskets
WHERE customer IS NOT NULL AND day IS NOT NULL
