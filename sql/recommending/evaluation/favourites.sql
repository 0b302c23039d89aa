-- One row per customer and item that they have bought most, where older purchases count for less. The columns are those
-- of any suggestions. The sum is of decimals, so that it is the same in any order.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the items' codes.
WITH weighted_purchases AS (
    SELECT customer, item_id, CAST(0.5 ** ((CAST($as_of AS DATE) - day) / $half_life) AS DECIMAL(18, 9)) AS weight
    FROM $purchases
)
SELECT
    recipient_id,
    item_id,
    row_number() OVER (PARTITION BY recipient_id ORDER BY sum(weight) DESC, item_id) AS rank,
    CAST(NULL AS DOUBLE) AS score,
    [item_id] AS reason_ids
FROM weighted_purchases JOIN $customers USING (customer)
GROUP BY recipient_id, item_id
QUALIFY rank <= $top
