-- One row per group and customer, with how many lines their baskets have.
WITH sized AS (
    SELECT $group AS group_key, customer, array_length(item_ids) AS size FROM $baskets WHERE customer IS NOT NULL
)
SELECT group_key, customer, CAST(sum(size) AS INTEGER) AS customer_lines
FROM sized
GROUP BY group_key, customer
HAVING sum(size) > 0
