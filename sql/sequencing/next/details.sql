-- One row per pair that is beyond chance, and order in which any customer tried it: how soon they did, and how likely
-- each order was by chance.
-- Joins as written: the visits stream past the purchases, and then past the pairs.
WITH wanted AS (
    SELECT first_id, next_id FROM $pairs UNION SELECT next_id, first_id FROM $pairs
),
firsts AS (
    SELECT * FROM $firsts WHERE sequence_id IN (SELECT first_id FROM wanted)
),
both_tried AS (
    SELECT
        a.sequence_id AS first_id, b.sequence_id AS next_id, a.times AS first_times, b.times AS next_times, a.visit_id,
        followed.days
    FROM $followed AS followed
    JOIN firsts AS a ON a.visit_id = followed.visit_id
    JOIN firsts AS b ON b.visit_id = followed.later_id
    -- As one number, a pair is quicker to look up.
    WHERE CAST(a.sequence_id AS BIGINT) * $items + b.sequence_id
        IN (SELECT CAST(first_id AS BIGINT) * $items + next_id FROM wanted)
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
