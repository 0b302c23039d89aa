-- One row per customer and item that they have bought, with their purchases of it, of which older ones count for less.
-- The sum is of decimals, so that it is the same in any order.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH weighted_purchases AS (
    SELECT recipient_id, weight, unnest(item_ids) AS item_id
    FROM (
        SELECT *, CAST(0.5 ** ((CAST($as_of AS DATE) - day) / $half_life) AS DECIMAL(18, 9)) AS weight
        FROM $purchases JOIN $customers USING (customer)
    )
)
SELECT recipient_id, item_id, sum(weight) AS preference FROM weighted_purchases GROUP BY recipient_id, item_id
