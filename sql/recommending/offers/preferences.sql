-- One row per customer and item that they have bought. Their preference for it falls with the time since they last did.
-- `customer_weight` is how much the customer counts as evidence of what goes together: less, the more items they have
-- bought. `recent_customer_weight` also falls with the time since they last bought this item.
WITH recencies AS (
    SELECT
        recipient_id, item_id, item_count, days_since_last,
        -- Counted from the customer's last visit, so that a long absence does not round all their items to 0.
        CAST(0.5 ** ((days_since_last - days_since_visit) / $half_life) AS DECIMAL(18, 9)) AS recency
    FROM $customer_items JOIN $customers USING (customer)
)
SELECT
    recipient_id,
    item_id,
    CAST(recency / sum(recency) OVER (PARTITION BY recipient_id) * $preference_total AS INTEGER) AS preference,
    CAST($customer_weight_scale / item_count AS INTEGER) AS customer_weight,
    CAST($customer_weight_scale / item_count * 0.5 ** (days_since_last / $half_life) AS INTEGER) AS recent_customer_weight
FROM recencies
ORDER BY recipient_id
