-- One row per customer and offer.
SELECT customer, rank, item, label, score, because
FROM $named JOIN $customers USING (case_id)
ORDER BY case_id, rank
