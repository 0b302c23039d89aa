-- One row per customer and item that they have bought. Its strength halves every 60 days, and a customer's add up to $whole.
-- As a witness of what goes together, a customer counts less for each further item that they have bought.
WITH aged AS (
    SELECT case_id, item_id, size, last_age, CAST(0.5 ** ((last_age - absence) / 60) AS DECIMAL(18, 9)) AS share
    FROM $purchases JOIN $customers USING (customer)
)
SELECT
    case_id,
    item_id,
    CAST(share / sum(share) OVER (PARTITION BY case_id) * $whole AS INTEGER) AS strength,
    CAST(1e9 / size AS INTEGER) AS say,
    CAST(1e9 / size * 0.5 ** (last_age / 60) AS INTEGER) AS recent_say
FROM aged
ORDER BY case_id
