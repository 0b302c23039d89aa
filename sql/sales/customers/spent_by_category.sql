-- One row per customer and category on which they have spent anything, net of refunds.
WITH summed AS (
    SELECT customer, category, sum(CAST(amount AS DECIMAL(28, 8))) AS amount
    FROM $lines
    WHERE customer IS NOT NULL AND basket_key IS NOT NULL AND day IS NOT NULL
    GROUP BY customer, category
)
SELECT CAST(customer AS VARCHAR) AS customer, $category AS category, sum(amount) AS amount
FROM summed
WHERE $category IS NOT NULL
GROUP BY summed.customer, $category
HAVING sum(amount) > 0
