-- One row per customer and item that they have bought most, with purchases halving in weight every 60 days.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the items' codes.
WITH bought AS (
    SELECT customer, item_id, CAST($as_of AS DATE) - day AS age FROM $purchases
)
SELECT
    case_id,
    item_id,
    row_number() OVER (PARTITION BY case_id ORDER BY sum(CAST(0.5 ** (age / 60) AS DECIMAL(18, 9))) DESC, item_id) AS rank,
    CAST(1 AS DOUBLE) AS score
FROM bought JOIN $cases USING (customer)
GROUP BY case_id, item_id
QUALIFY rank <= $top
