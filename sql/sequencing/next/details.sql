-- One row per wanted pair that any customer tried in this order: how soon, and how likely each order was by chance.
-- Joins as written: the visits stream past the purchases, and then past the pairs.
WITH trials AS (
    SELECT a.sequence_id AS first_id, b.sequence_id AS next_id, days, soon_share, a.times AS first_times, b.times AS next_times
    FROM $followed AS followed
    JOIN (SELECT * FROM $firsts WHERE sequence_id IN (SELECT first_id FROM $wanted)) AS a ON a.visit_id = followed.visit_id
    JOIN (SELECT * FROM $firsts WHERE sequence_id IN (SELECT next_id FROM $wanted)) AS b ON b.visit_id = followed.later_id
    WHERE CAST(a.sequence_id AS BIGINT) * $items + b.sequence_id IN (SELECT CAST(first_id AS BIGINT) * $items + next_id FROM $wanted)
)
SELECT
    first_id,
    next_id,
    count(*) AS customers,
    median(days) AS median_days,
    sum($chance_of_this_order) AS this_order_by_chance,
    sum($chance_of_other_order) AS other_order_by_chance
FROM trials
GROUP BY first_id, next_id
