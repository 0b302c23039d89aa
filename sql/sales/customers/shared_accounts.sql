-- One row per account that has far too many baskets to be one customer. The largest is no measure of the others.
WITH accounts AS MATERIALIZED (
    SELECT customer, baskets FROM $counts
),
others AS (
    SELECT baskets FROM accounts ORDER BY baskets DESC OFFSET 1
)
SELECT CAST(customer AS VARCHAR)
FROM accounts
WHERE baskets >= greatest($least_baskets, $times_heavy * (SELECT quantile_disc(baskets, $heavy_quantile) FROM others))
ORDER BY baskets DESC, 1
