-- One row per product that is in any basket, whether or not its customer is known: its baskets, and its money.
WITH lines AS (
    SELECT unnest(item_ids) AS item_id, $amount AS amount FROM $baskets
),
totals AS (
    SELECT item_id, count(*) AS baskets, sum(amount) AS amount FROM lines GROUP BY item_id
)
SELECT item_id, item, label, baskets, CAST($revenue AS DOUBLE) AS revenue
FROM totals JOIN $names USING (item_id)
WHERE NOT is_fee
