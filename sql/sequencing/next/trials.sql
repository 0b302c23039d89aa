-- One row per visit on which the customer bought anything for the first time. Its cell is that of the visits that are
-- like it: in the same few days, and by customers who had tried about as many items before.
WITH tried AS (
    SELECT visit_id, count(*) AS new_items FROM $firsts GROUP BY visit_id
),
dated AS (
    SELECT
        visit_id, group_id, day, new_items,
        customer_id + last_in_gap AS last_visit_id,
        -- The share of the customer's later visits that are within the gap.
        (last_in_gap - place) / greatest(last_place - place, 1) AS soon_share,
        day // period_days AS period,
        sum(new_items) OVER (PARTITION BY customer_id ORDER BY day) - new_items AS known_items
    FROM tried
    JOIN $visits USING (visit_id)
    JOIN $periods USING (group_id)
),
ranked AS (
    SELECT
        *,
        least(greatest(count(*) OVER (PARTITION BY group_id, period) // $visits_per_cell, 1), $most_stages) AS stages,
        -- Of the period's new items, the share that went to customers who had tried fewer before.
        1 - sum(new_items) OVER (PARTITION BY group_id, period ORDER BY known_items DESC)
            / sum(new_items) OVER (PARTITION BY group_id, period) AS share_below
    FROM dated
)
SELECT
    visit_id, last_visit_id, day, soon_share,
    CAST(new_items AS INTEGER) AS new_items,
    group_id,
    CAST(period * $most_stages + floor(share_below * stages) AS INTEGER) AS cell
FROM ranked
