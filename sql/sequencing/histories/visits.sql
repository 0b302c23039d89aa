-- One row per visit. Its place counts from 0 among the customer's, and each "last" is such a place too.
WITH placed AS (
    SELECT
        customer_id, group_id, group_key, customer, words, day,
        CAST(row_number() OVER (PARTITION BY customer_id ORDER BY day) - 1 AS INTEGER) AS place,
        $last_in_gap AS last_in_gap,
        $last_in_span AS last_in_span,
        visits - 1 AS last_place
    FROM $days
    JOIN $customers USING (group_key, customer)
)
SELECT customer_id + place AS visit_id, * FROM placed
