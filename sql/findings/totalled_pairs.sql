-- One row per pair, as it is stored.
SELECT
    pairs.*,
    CAST(coalesce(revenue, $no_revenue) AS DOUBLE) AS revenue,
    CAST(coalesce(customers, $no_customers) AS BIGINT) AS customers
FROM $pairs AS pairs LEFT JOIN $totals USING (prefix_id, item_id)
