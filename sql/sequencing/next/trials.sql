-- One row per visit on which the customer bought anything for the first time.
WITH tried AS (
    SELECT visit_id, CAST(count(*) AS INTEGER) AS new_items FROM $firsts GROUP BY visit_id
)
SELECT
    visit_id, customer_id, group_id, day, new_items,
    CAST(day // period_days AS INTEGER) AS period,
    customer_id + last_in_gap AS last_visit_id,
    -- The share of the customer's later visits that are within the gap.
    (last_in_gap - place) / greatest(last_place - place, 1) AS soon_share
FROM $visits
JOIN tried USING (visit_id)
JOIN $periods USING (group_id)
