-- One row per account that has far too many baskets to be one customer.
WITH accounts AS (
    SELECT customer, count(*) AS baskets FROM $baskets GROUP BY customer
)
SELECT CAST(customer AS VARCHAR)
FROM accounts
WHERE customer IS NOT NULL
    AND baskets >= $least_baskets
    AND baskets >= $least_share * (SELECT sum(baskets) FROM accounts)
    AND baskets >= $least_ratio * (
        SELECT CASE WHEN count(*) > 1 THEN quantile_disc(baskets, 0.5) ELSE 0 END FROM accounts WHERE customer IS NOT NULL
    )
ORDER BY 1
