-- One row per visit. Its place counts from 0 among the customer's, and each "last" is such a place too.
WITH placed AS (
    SELECT
        customer_id, group_id, group_key, customer, words, day,
        visits - 1 AS last_place,
        CAST(row_number() OVER (PARTITION BY customer_id ORDER BY day) - 1 AS INTEGER) AS place,
        count(*) OVER (PARTITION BY customer_id ORDER BY day RANGE BETWEEN 1 FOLLOWING AND $gap FOLLOWING) AS in_gap,
        count(*) OVER (PARTITION BY customer_id ORDER BY day RANGE BETWEEN 1 FOLLOWING AND $span FOLLOWING) AS in_span
    FROM $days
    JOIN $customers USING (group_key, customer)
)
SELECT
    customer_id + place AS visit_id,
    customer_id, group_id, group_key, customer, words, day, place, last_place,
    CAST(place + in_gap AS INTEGER) AS last_in_gap,
    CAST(place + in_span AS INTEGER) AS last_in_span
FROM placed
