-- One row per pair and order in which any customer tried its items: how soon, and how likely each order was by chance.
-- Joins as written: only the buyers of each pair's rarer item are looked at.
WITH both_tried AS (
    SELECT
        CASE WHEN a.day < b.day THEN rarer_id ELSE other_id END AS first_id,
        CASE WHEN a.day < b.day THEN other_id ELSE rarer_id END AS next_id,
        CASE WHEN a.day < b.day THEN a.times ELSE b.times END AS first_times,
        CASE WHEN a.day < b.day THEN b.times ELSE a.times END AS next_times,
        least(a.visit_id, b.visit_id) AS visit_id,
        abs(b.day - a.day) AS days
    FROM $firsts AS a
    JOIN $wanted ON rarer_id = a.sequence_id
    JOIN (SELECT * FROM $firsts WHERE day >= $opening_days) AS b ON b.customer_id = a.customer_id AND b.sequence_id = other_id
    WHERE a.day >= $opening_days AND abs(b.day - a.day) BETWEEN 1 AND $gap
)
SELECT
    first_id,
    next_id,
    count(*) AS customers,
    median(days) AS median_days,
    sum($chance_of_this_order) AS this_order_by_chance,
    sum($chance_of_other_order) AS other_order_by_chance
FROM both_tried
JOIN $trials USING (visit_id)
GROUP BY first_id, next_id
