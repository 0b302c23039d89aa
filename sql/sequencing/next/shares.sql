-- One row per item and period: how many customers first bought it then, and how many new items all its group's tried.
WITH totals AS (
    SELECT group_id, period, CAST(sum(new_items) AS BIGINT) AS new_items FROM $trials GROUP BY group_id, period
),
counts AS (
    SELECT sequence_id, min(group_id) AS group_id, period, count(*) AS buyers
    FROM $firsts
    JOIN $trials USING (visit_id)
    GROUP BY sequence_id, period
)
SELECT sequence_id, period, buyers, new_items FROM counts JOIN totals USING (group_id, period)
