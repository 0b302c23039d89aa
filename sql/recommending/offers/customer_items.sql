-- One row per customer and item that they have bought: how many days ago, first and last, and two counts of the purchases
-- in which older ones count for less. The sums are of decimals, so that they are the same in any order.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the items' codes.
WITH aged_purchases AS (
    SELECT customer, item_id, CAST($as_of AS DATE) - day AS days_since FROM $purchases
)
SELECT
    customer,
    item_id,
    max(days_since) AS days_since_first,
    min(days_since) AS days_since_last,
    sum(CAST(0.5 ** (days_since / $long_half_life) AS DECIMAL(18, 9))) AS long_term_count,
    sum(CAST(0.5 ** (days_since / $short_half_life) AS DECIMAL(18, 9))) AS short_term_count
FROM aged_purchases
GROUP BY customer, item_id
