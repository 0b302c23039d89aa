-- One row per customer and offer: their repeats, and then as many new items as fill the list.
SELECT * FROM $repeats
UNION ALL
SELECT case_id, item_id, rank + size, score, reasons FROM $new JOIN $customers USING (case_id) WHERE rank + size <= $top
