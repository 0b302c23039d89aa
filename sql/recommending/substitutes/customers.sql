-- One row per customer. They are numbered from 0 in a scrambled order, so that the first few are a random sample.
-- A shared account, such as "guest", has far more baskets than any one shopper could.
WITH counted AS MATERIALIZED (
    SELECT customer, count(*) AS baskets FROM $baskets WHERE customer IS NOT NULL GROUP BY customer
),
heavy AS (
    SELECT quantile_disc(baskets, $heavy_quantile) AS heavy_baskets FROM counted
)
SELECT
    customer,
    CAST(row_number() OVER (ORDER BY hash(CAST(customer AS VARCHAR)), CAST(customer AS VARCHAR)) - 1 AS INTEGER) AS customer_id,
    baskets,
    baskets > greatest($min_shared_baskets, $times_heavy * heavy_baskets) AS is_shared_account
FROM counted, heavy
