-- One row per customer who has bought an item on a known day, numbered in order, with the lines of all up to them.
SELECT
    CAST(row_number() OVER (ORDER BY customer) AS INTEGER) AS recipient_id,
    1 AS group_id,
    customer,
    CAST(greatest(CAST($as_of AS DATE) - min(day), 0) AS INTEGER) AS days_since_first,
    sum(sum(len(item_ids))) OVER (ORDER BY customer) AS lines_so_far
FROM $purchases
WHERE customer IS NOT NULL AND day IS NOT NULL AND len(item_ids) > 0
GROUP BY customer
