-- One row per item of each basket, with the bitmaps of its visit. Joins as written: the baskets are the larger side.
SELECT customer_id, last_in_span AS deadline, $words, unnest(item_ids) AS item_id
FROM $baskets
JOIN $visits USING (group_key, customer, day)
