-- One row per customer from $first to $last, and item that they have bought: how many days ago they first did, two counts
-- of their purchases in which older ones count for less, and their preference, which falls with the time since the last.
-- `customer_weight` is how much the customer counts as evidence of what goes together: less, the more items they have
-- bought. `recent_customer_weight` also falls with the time since they last bought this item.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH lines AS (
    SELECT recipient_id, days, long_term, short_term, unnest(item_ids) AS item_id
    FROM $visits JOIN $decays USING (days)
    WHERE recipient_id BETWEEN $first AND $last
),
summed AS (
    SELECT
        recipient_id,
        item_id,
        max(days) AS days_since_first,
        min(days) AS days_since_last,
        CAST(sum(long_term) AS DECIMAL(18, 9)) AS long_term_count,
        CAST(sum(short_term) AS DECIMAL(18, 9)) AS short_term_count
    FROM lines
    GROUP BY recipient_id, item_id
),
recencies AS MATERIALIZED (
    SELECT summed.*, recency
    FROM summed
    JOIN $customers USING (recipient_id)
    -- Counted from the customer's last visit, so that a long absence does not round all their items to 0.
    JOIN $decays ON days = days_since_last - days_since_visit
),
totals AS (
    SELECT recipient_id, count(*) AS item_count, CAST(sum(recency) AS DOUBLE) AS total_recency FROM recencies GROUP BY recipient_id
)
SELECT
    recencies.* EXCLUDE (days_since_last, recency),
    CAST(recencies.recency / total_recency * $preference_total AS INTEGER) AS preference,
    CAST($customer_weight_scale / item_count AS INTEGER) AS customer_weight,
    CAST($customer_weight_scale / item_count * exact_recency AS INTEGER) AS recent_customer_weight
FROM recencies JOIN totals USING (recipient_id) JOIN $decays ON days = days_since_last
