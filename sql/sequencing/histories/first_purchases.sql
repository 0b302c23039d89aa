-- One row per customer and item: the visit on which they first bought it, the days from that to their second purchase,
-- and on how many visits they bought it.
WITH firsts AS (
    SELECT *, $first_place AS first_place FROM ($purchases) AS purchases
),
seconds AS (
    SELECT
        customer_id, item_id, customer_id + first_place AS visit_id, customer_id + $second_place AS second_id, $size AS times
    FROM firsts
)
SELECT
    seconds.customer_id, item_id, seconds.visit_id, first_visit.day, second_visit.day - first_visit.day AS days_to_second, times
FROM seconds
JOIN $visits AS first_visit ON first_visit.visit_id = seconds.visit_id
LEFT JOIN $visits AS second_visit ON second_visit.visit_id = second_id
