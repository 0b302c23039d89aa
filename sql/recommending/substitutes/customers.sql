-- One row per customer. They are numbered from 0 in a scrambled order, so that the first few are a random sample.
WITH counted AS (
    SELECT customer, count(*) AS baskets FROM $baskets WHERE customer IS NOT NULL GROUP BY customer
)
SELECT
    customer,
    CAST(row_number() OVER (ORDER BY hash(CAST(customer AS VARCHAR)), CAST(customer AS VARCHAR)) - 1 AS INTEGER) AS customer_id,
    baskets,
    $known_customer IS NULL AS is_shared_account
FROM counted
