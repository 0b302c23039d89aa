-- One row per visit on which the customer bought anything for the first time.
WITH tried AS (
    SELECT visit_id, CAST(count(*) AS INTEGER) AS new_items FROM $firsts GROUP BY visit_id
)
SELECT
    visit_id, group_id, day, new_items,
    customer_id + last_in_gap AS last_visit_id,
    -- The share of the customer's later visits that are within the gap.
    (last_in_gap - place) / greatest(last_place - place, 1) AS soon_share,
    CAST(day // period_days AS INTEGER) AS period,
    CAST(sum(new_items) OVER (PARTITION BY customer_id ORDER BY day ROWS UNBOUNDED PRECEDING) - new_items AS INTEGER)
        AS known_items
FROM tried
JOIN $visits USING (visit_id)
JOIN $periods USING (group_id)
