-- One row per item that any customer bought: how many did, how many came back for it, and how many were new to it.
WITH purchases AS (
    SELECT item_id, first_visit.day AS first_day, second_visit.day - first_visit.day AS days
    FROM $firsts AS firsts
    JOIN $visits AS first_visit ON first_visit.visit_id = firsts.visit_id
    LEFT JOIN $visits AS second_visit ON second_visit.visit_id = firsts.second_visit_id
)
SELECT
    item_id,
    count(*) AS count,
    count(days) AS repeat_buyers,
    median(days) AS median_days,
    count(*) FILTER (first_day >= $opening_days) AS new_buyers,
    -- Those whose whole gap lies within the sales.
    count(*) FILTER (first_day <= $last_day - $gap) AS early_buyers,
    count(*) FILTER (first_day <= $last_day - $gap AND days <= $gap) AS early_repeat_buyers
FROM purchases
GROUP BY item_id
