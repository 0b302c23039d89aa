-- One row per customer, in the order of their keys as text.
SELECT
    CAST(customer AS VARCHAR) AS customer,
    chance,
    visits,
    CASE WHEN $has_money THEN amount END AS amount,
    usual_visits,
    CASE WHEN $has_money THEN usual_amount END AS usual_amount,
    CASE WHEN $has_money THEN greatest(usual_amount - amount, 0) END AS at_risk,
    active_days / nullif(repeats, 0) AS usual_gap,
    days_silent,
    $stopped AS stopped
FROM $figures
JOIN $customers USING (customer_id)
$stopped_join
ORDER BY customer_id
