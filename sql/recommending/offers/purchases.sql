-- One row per customer and item that they have bought: how many days ago, first and last, and in how many baskets, with
-- those halving in weight every 120 days, and every 14.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the items' codes.
WITH bought AS (
    SELECT customer, item_id, CAST($as_of AS DATE) - day AS age FROM $purchases
)
SELECT
    customer,
    item_id,
    max(age) AS first_age,
    min(age) AS last_age,
    sum(CAST(0.5 ** (age / 120) AS DECIMAL(18, 9))) AS habit,
    sum(CAST(0.5 ** (age / 14) AS DECIMAL(18, 9))) AS lately
FROM bought
GROUP BY customer, item_id
