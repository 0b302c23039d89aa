-- One row per item that any customer bought: how many did, how many came back for it, how soon, and how many were new to it.
SELECT
    item_id,
    count(*) AS count,
    count(days_to_second) AS repeat_buyers,
    median(days_to_second) AS median_days,
    count(*) FILTER (day >= $opening_days) AS new_buyers,
    -- Those whose whole gap lies within the sales.
    count(*) FILTER (day <= $last_day - $gap) AS early_buyers,
    count(*) FILTER (day <= $last_day - $gap AND days_to_second <= $gap) AS early_repeat_buyers
FROM $firsts
GROUP BY item_id
