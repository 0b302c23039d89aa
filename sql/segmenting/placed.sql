-- One row per customer and known category that they have spent on, as places in a matrix.
SELECT position, place, CAST(amount AS DOUBLE) AS amount
FROM $spent JOIN $customers USING (customer) JOIN ($categories) USING (category)
ORDER BY position
