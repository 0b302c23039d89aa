-- One row per visit with new items, after the opening days, and later such visit that is within the gap.
WITH windows AS (
    SELECT visit_id, unnest(generate_series(visit_id + 1, last_visit_id)) AS later_id
    FROM $trials
    WHERE day >= $opening_days AND last_visit_id > visit_id
)
SELECT windows.visit_id, later.visit_id AS later_id, later.period, later.new_items
FROM windows
JOIN $trials AS later ON later.visit_id = CAST(windows.later_id AS INTEGER)
