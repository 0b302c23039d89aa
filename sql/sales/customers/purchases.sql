-- One row per customer, basket and item that they bought in it. As for a visit, the last of its lines gives the day.
SELECT customer, item_id, max(day) AS day
FROM $purchase_lines
WHERE customer IS NOT NULL AND day IS NOT NULL
GROUP BY customer, item_id, basket_key
